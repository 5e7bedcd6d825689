//! A description as JSON. The keys are the names of the fields, and an absent value is `null`.

use serde_json::{Value, json};

use super::{Argument, Description, Function, Input, Kernel, Parameter, Resources};

impl Description {
    /// As `wavec abi --json` prints it. Later releases may add keys.
    pub fn to_json(&self) -> String {
        let Description { triple, target, kernels, functions } = self;
        let (kernels, functions) = (list(kernels, kernel), list(functions, function));
        format!("{:#}\n", json!({"triple": triple, "target": target, "kernels": kernels, "functions": functions}))
    }
}

fn list<T>(items: &[T], convert: fn(&T) -> Value) -> Value {
    items.iter().map(convert).collect()
}

fn kernel(kernel: &Kernel) -> Value {
    json!({
        "name": kernel.name,
        "kernarg_size": kernel.kernarg_size,
        "kernarg_align": kernel.kernarg_align,
        "arguments": list(&kernel.arguments, argument),
        "inputs": list(&kernel.inputs, input),
        "max_workgroup_size": kernel.max_workgroup_size,
        "required_workgroup_size": kernel.required_workgroup_size,
        "resources": resources(&kernel.resources),
    })
}

fn argument(argument: &Argument) -> Value {
    json!({
        "name": argument.name,
        "offset": argument.offset,
        "size": argument.size,
        "kind": argument.kind,
        "address_space": argument.address_space,
        "pointee_align": argument.pointee_align,
        "ir_type": argument.ir_type,
    })
}

fn input(input: &Input) -> Value {
    json!({"name": input.name, "place": input.place})
}

fn resources(resources: &Resources) -> Value {
    json!({
        "wave_size": resources.wave_size,
        "sgprs": resources.sgprs,
        "vgprs": resources.vgprs,
        "agprs": resources.agprs,
        "spilled_sgprs": resources.spilled_sgprs,
        "spilled_vgprs": resources.spilled_vgprs,
        "lds_bytes": resources.lds_bytes,
        "scratch_bytes": resources.scratch_bytes,
        "dynamic_stack": resources.dynamic_stack,
        "code_bytes": resources.code_bytes,
        "occupancy": resources.occupancy,
        "max_occupancy": resources.max_occupancy,
        "limited_by": resources.limited_by.key(),
    })
}

fn function(function: &Function) -> Value {
    json!({
        "name": function.name,
        "convention": function.convention,
        "parameters": list(&function.parameters, parameter),
        "result": function.result.as_ref().map(parameter),
        "inputs": list(&function.inputs, input),
        "stack_bytes": function.stack_bytes,
        "config": function.config,
        "resources": function.resources.as_ref().map(resources),
    })
}

fn parameter(parameter: &Parameter) -> Value {
    json!({"name": parameter.name, "ir_type": parameter.ir_type, "places": parameter.places})
}
