export fn squares(out: [*]addrspace(.global) u32) callconv(.kernel) void {
    const i = @workItemId(0);
    out[i] = i * i;
}
