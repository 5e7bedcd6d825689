//! Reads the directives of a test: the comment lines such as `; CHECK: v_add_f32`.

use wavec::Options;

use crate::Result;
use crate::launch::Launch;
use crate::patterns::{Check, Rule};

const DEFAULT_PROCESSORS: &str = "gfx942, gfx1100";
/// One processor of each family, and RDNA in wave64.
const ALL_PROCESSORS: &str =
    "gfx900, gfx906, gfx90a, gfx942, gfx950, gfx1030, gfx1100, gfx1151, gfx1201, gfx1100 +wavefrontsize64";

/// The text that some checks apply to.
pub enum Subject {
    Assembly,
    After {
        pass: String,
        function: Option<String>,
    },
    /// What `PASS` leaves.
    PassOutput,
}

#[derive(Default)]
pub struct Script {
    pub processors: Vec<String>,
    pub options: Options,
    pub passes: Vec<String>,
    pub sections: Vec<(Subject, Vec<Check>)>,
    pub error: Option<String>,
    pub warnings: Vec<String>,
    pub launches: Vec<Launch>,
}

/// The keyword and the rest of a line. Any comment that opens with capitals and a colon counts, so that a misspelt
/// keyword is an error.
pub fn directive(line: &str) -> Option<(&str, &str)> {
    let (keyword, rest) = line.trim_start().strip_prefix(';')?.trim_start_matches([';', ' ', '\t']).split_once(':')?;
    let is_keyword = keyword.starts_with(|first: char| first.is_ascii_uppercase())
        && keyword.chars().all(|each| each.is_ascii_uppercase() || each.is_ascii_digit() || "-_ ".contains(each));
    is_keyword.then(|| (keyword.trim_end(), rest.trim()))
}

/// The text with the values of each `CASE` filled in, after a label for messages.
pub fn cases(text: &str) -> Result<Vec<(String, String)>> {
    let rows = |wanted| text.lines().filter_map(directive).filter(move |&(keyword, _)| keyword == wanted);
    let cells = |row: &str| row.split('|').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let names = match rows("WITH").collect::<Vec<_>>()[..] {
        [] if rows("CASE").next().is_none() => return Ok(vec![(String::new(), text.to_owned())]),
        [(_, names)] if rows("CASE").next().is_some() => cells(names),
        _ => return Err("a table needs one WITH and at least one CASE".into()),
    };
    let mut cases = Vec::new();
    for (_, row) in rows("CASE") {
        let (values, mut filled) = (cells(row), text.to_owned());
        if values.len() != names.len() {
            return Err(format!("the CASE `{row}` needs {} values", names.len()));
        }
        for (name, value) in names.iter().zip(values) {
            let placeholder = format!("${{{name}}}");
            if !text.contains(&placeholder) {
                return Err(format!("{placeholder} is never used"));
            }
            filled = filled.replace(&placeholder, &value);
        }
        cases.push((format!("in the case `{row}`, "), filled));
    }
    Ok(cases)
}

impl Script {
    pub fn parse(text: &str) -> Result<Script> {
        let mut script = Script::default();
        for (index, line) in text.lines().enumerate() {
            if let Some((keyword, rest)) = directive(line) {
                script.add(keyword, rest, index + 1).map_err(|cause| format!("line {}: {cause}", index + 1))?;
            }
        }
        if script.processors.is_empty() {
            script.add_processors(DEFAULT_PROCESSORS);
        }
        (script.options.stress.verify, script.options.stress.reparse) = (true, true);

        let expects_output = !(script.sections.is_empty() && script.launches.is_empty() && script.warnings.is_empty());
        if script.error.is_some() && expects_output {
            return Err("nothing else can be expected along with an ERROR".into());
        }
        let has_idle_part = script.sections.iter().any(|(_, checks)| checks.is_empty())
            || script.launches.iter().any(|launch| !launch.has_answer());
        if has_idle_part || script.error.is_none() && !expects_output {
            return Err("the test, or an AFTER, ASSEMBLY or LAUNCH in it, expects nothing".into());
        }
        Ok(script)
    }

    fn add(&mut self, keyword: &str, rest: &str, line: usize) -> Result {
        if rest.is_empty() && !["ASSEMBLY", "OPTIONS", "CASE"].contains(&keyword) {
            return Err(format!("{keyword} needs a value"));
        }
        match keyword {
            "WITH" | "CASE" | "FAILS" => {}
            "PROCESSORS" => self.add_processors(if rest == "all" { ALL_PROCESSORS } else { rest }),
            "OPTIONS" => rest.split_whitespace().try_for_each(|option| self.add_option(option))?,
            "PASS" => self.passes.extend(rest.split_whitespace().map(String::from)),
            "ASSEMBLY" if rest.is_empty() => self.sections.push((Subject::Assembly, Vec::new())),
            "AFTER" => {
                let (pass, function) = match rest.split_once('@') {
                    Some((pass, function)) => (pass.trim_end().to_owned(), Some(function.to_owned())),
                    None => (rest.to_owned(), None),
                };
                self.options.print_after.push(pass.clone());
                self.sections.push((Subject::After { pass, function }, Vec::new()));
            }
            "CHECK" => self.add_check(Rule::Later, rest, line),
            "CHECK-NEXT" => self.add_check(Rule::Next, rest, line),
            "CHECK-NOT" => self.add_check(Rule::NotBetween, rest, line),
            "ERROR" if self.error.is_none() => self.error = Some(rest.to_owned()),
            "WARNING" => self.warnings.push(rest.to_owned()),
            "LAUNCH" => self.launches.push(Launch::parse(rest)?),
            "ARG" => self.launches.last_mut().ok_or("ARG must follow LAUNCH")?.add_argument(rest)?,
            _ => match keyword.strip_prefix("COUNT ").map(str::parse) {
                Some(Ok(count)) => self.add_check(Rule::Count(count), rest, line),
                _ => return Err(format!("`{keyword}: {rest}` is no directive, or is repeated")),
            },
        }
        Ok(())
    }

    fn add_processors(&mut self, list: &str) {
        self.processors.extend(list.split(',').map(|processor| processor.trim().to_owned()));
    }

    fn add_option(&mut self, option: &str) -> Result {
        let options = &mut self.options;
        match option.split_once('=').unwrap_or((option, "")) {
            ("-O0", "") => options.optimize = false,
            ("--fp-contract", "") => options.fp_contract = true,
            ("--mtriple", triple) => options.triple = Some(triple.to_owned()),
            ("--kernarg-layout", "clover") => options.kernarg_layout = wavec::KernargLayout::Clover,
            ("--stress", list) => options.stress = list.parse().map_err(|error| format!("{error}"))?,
            _ => return Err(format!("unknown option `{option}`")),
        }
        Ok(())
    }

    fn add_check(&mut self, rule: Rule, pattern: &str, line: usize) {
        if self.sections.is_empty() {
            let subject = if self.passes.is_empty() { Subject::Assembly } else { Subject::PassOutput };
            self.sections.push((subject, Vec::new()));
        }
        let (_, checks) = self.sections.last_mut().expect("there is one by now");
        checks.push(Check { rule, pattern: pattern.to_owned(), line });
    }
}
