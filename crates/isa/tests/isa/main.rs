mod robustness;
mod samples;
mod syntax;
mod table;
mod targets;
