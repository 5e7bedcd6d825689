/* Compiles a kernel and runs it on the emulator.
 *
 *     cc squares.c $(pkg-config --cflags --libs wavec) -o squares && ./squares */
#include <stdio.h>
#include <stdlib.h>
#include <wavec.h>

static const char ir[] =
    "define amdgpu_kernel void @squares(ptr addrspace(1) %out) {\n"
    "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    "  %square = mul i32 %id, %id\n"
    "  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id\n"
    "  store i32 %square, ptr addrspace(1) %at\n"
    "  ret void\n"
    "}\n";

static wavec_result *checked(wavec_result *result) {
    if (result->status != WAVEC_OK) {
        fprintf(stderr, "%s\n", result->diagnostic);
        exit(1);
    }
    return result;
}

int main(void) {
    wavec_compiler *compiler = wavec_compiler_new();
    wavec_input input = {"squares.ll", ir, sizeof ir - 1};
    wavec_option mcpu = {"mcpu", "gfx1100"};
    wavec_result *code = checked(wavec_compile(compiler, &input, 1, &mcpu, 1));

    /* With a GPU, hipModuleLoadData(&module, code->data) would load it. */
    uint32_t out[8] = {0}, groups[3] = {1, 1, 1}, block[3] = {8, 1, 1};
    wavec_argument buffer = {WAVEC_ARGUMENT_BUFFER, out, sizeof out};
    wavec_result_free(checked(wavec_run(code->data, code->size, groups, block, &buffer, 1, NULL, 0)));
    for (int i = 0; i < 8; i++) printf("%u%c", out[i], i < 7 ? ' ' : '\n');

    wavec_result_free(code);
    wavec_compiler_free(compiler);
    return 0;
}
