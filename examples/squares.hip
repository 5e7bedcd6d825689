extern "C" __attribute__((global)) void squares(int *out) {
    int i = __builtin_amdgcn_workitem_id_x();
    out[i] = i * i;
}
