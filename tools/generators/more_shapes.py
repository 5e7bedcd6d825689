"""Further shapes that slow compilers. These are only compiled: many read volatile memory to decide when they end."""

from collections.abc import Callable, Iterator

Shape = Callable[[int], Iterator[str]]
SHAPES: dict[str, Shape] = {}
USUAL_SIZES: dict[str, int] = {}
GLOBAL = "ptr addrspace(1)"
HEAD = f"""define amdgpu_kernel void @k({GLOBAL} %p, {GLOBAL} %q, i32 %n) {{
entry:
%t = call i32 @llvm.amdgcn.workitem.id.x()
%own = getelementptr i32, {GLOBAL} %p, i32 %t
%x = load i32, {GLOBAL} %own"""


def shape(usual: int) -> Callable[[Shape], Shape]:
    def register(build: Shape) -> Shape:
        name = build.__name__.strip("_").replace("_", "-")
        SHAPES[name], USUAL_SIZES[name] = build, usual
        return build

    return register


def end(value: str) -> str:
    return f"store i32 {value}, {GLOBAL} %own\nret void\n}}"


def total(names: list[str]) -> Iterator[str]:
    yield "%sum0 = add i32 %x, 0"
    for i, name in enumerate(names):
        yield f"%sum{i + 1} = xor i32 %sum{i}, {name}"
    yield end(f"%sum{len(names)}")


@shape(10_000)
def variables(size: int) -> Iterator[str]:
    """clang -O0: many scalar allocas, each set under a branch and read at the end"""
    n = size // 8
    yield HEAD
    yield from (f"%s{i} = alloca i32, addrspace(5)\nstore i32 {i}, ptr addrspace(5) %s{i}" for i in range(n))
    for i in range(n):
        yield (
            f"%c{i} = icmp ugt i32 %x, {i}\n"
            f"br i1 %c{i}, label %a{i}, label %b{i}\n"
            f"a{i}:\n"
            f"%l{i} = load volatile i32, {GLOBAL} %q\n"
            f"store i32 %l{i}, ptr addrspace(5) %s{i}\nbr label %b{i}\nb{i}:"
        )
    yield from (f"%v{i} = load i32, ptr addrspace(5) %s{i}" for i in range(n))
    yield from total([f"%v{i}" for i in range(n)])


@shape(3_000)
def state_machine(size: int) -> Iterator[str]:
    """clang -O0: a loop around a switch, each case of which sets its own variable"""
    n = size // 8
    yield HEAD
    yield from (f"%s{i} = alloca i32, addrspace(5)\nstore i32 {i}, ptr addrspace(5) %s{i}" for i in range(n))
    yield f"br label %top\ntop:\n%op = load volatile i32, {GLOBAL} %q\nswitch i32 %op, label %done ["
    yield from (f"i32 {i}, label %a{i}" for i in range(n))
    yield "]"
    for i in range(n):
        yield (
            f"a{i}:\n"
            f"%l{i} = load i32, ptr addrspace(5) %s{(i + 1) % n}\n"
            f"%m{i} = add i32 %l{i}, %x\n"
            f"store i32 %m{i}, ptr addrspace(5) %s{i}\n"
            "br label %top"
        )
    yield "done:\n%r = load i32, ptr addrspace(5) %s0\n" + end("%r")


@shape(5_000)
def arrays(size: int) -> Iterator[str]:
    """many small private arrays, each indexed"""
    n = size // 6
    yield HEAD + "\n%i = and i32 %x, 3"
    yield from (f"%s{i} = alloca [4 x i32], addrspace(5)" for i in range(n))
    for i in range(n):
        yield (
            f"store <4 x i32> splat (i32 {i}), ptr addrspace(5) %s{i}, align 4\n"
            f"%e{i} = getelementptr i32, ptr addrspace(5) %s{i}, i32 %i\n"
            f"store i32 %x, ptr addrspace(5) %e{i}\n%v{i} = load i32, ptr addrspace(5) %s{i}"
        )
    yield from total([f"%v{i}" for i in range(n)])


def chain(size: int, attribute: str, calls: int) -> Iterator[str]:
    n = size // 5
    yield f"define internal i32 @f0(i32 %x, {GLOBAL} %q) {attribute} {{\nret i32 %x\n}}"
    for i in range(1, n):
        yield f"define internal i32 @f{i}(i32 %v0, {GLOBAL} %q) {attribute} {{"
        yield from (f"%v{j + 1} = call i32 @f{i - 1}(i32 %v{j}, {GLOBAL} %q)" for j in range(calls))
        yield f"%l = load volatile i32, {GLOBAL} %q\n%r = add i32 %v{calls}, %l\nret i32 %r\n}}"
    yield HEAD + f"\n%r = call i32 @f{n - 1}(i32 %x, {GLOBAL} %q)\n" + end("%r")


@shape(2_500)
def wrappers(size: int) -> Iterator[str]:
    """a chain of internal functions, each called once, so each is inlined into the next"""
    return chain(size, "", 1)


@shape(2_500)
def doubling(size: int) -> Iterator[str]:
    """a chain of alwaysinline functions, each calling the one before twice"""
    return chain(size, "alwaysinline", 2)


@shape(10_000)
def call_sites(size: int) -> Iterator[str]:
    """one alwaysinline function with a branch, called from everywhere in one block"""
    yield (
        f"define internal i32 @f(i32 %x, {GLOBAL} %q) alwaysinline {{\n"
        "e:\n"
        "%c = icmp ugt i32 %x, 7\n"
        "br i1 %c, label %a, label %b\n"
        f"a:\n%l = load volatile i32, {GLOBAL} %q\nbr label %b\nb:\n%r = phi i32 [%l, %a], [%x, %e]\nret i32 %r\n}}"
    )
    yield HEAD + "\n%v0 = add i32 %x, 1"
    yield from (f"%v{i + 1} = call i32 @f(i32 %v{i}, {GLOBAL} %q)" for i in range(size // 5))
    yield end(f"%v{size // 5}")


@shape(10_000)
def live_calls(size: int) -> Iterator[str]:
    """many calls of an external function, with all their results live to the end"""
    n = size // 2
    yield "define i32 @f(i32 %x) noinline {\nret i32 %x\n}\n" + HEAD
    yield from (f"%v{i} = call i32 @f(i32 %x)" for i in range(n))
    yield from total([f"%v{i}" for i in reversed(range(n))])


@shape(5_000)
def recursion(size: int) -> Iterator[str]:
    """one cycle of many functions"""
    n = size // 6
    for i in range(n):
        yield (
            f"define internal i32 @f{i}(i32 %x) {{\n"
            "%c = icmp eq i32 %x, 0\n"
            "br i1 %c, label %a, label %b\n"
            "a:\n"
            f"ret i32 {i}\n"
            "b:\n"
            "%y = add i32 %x, -1\n"
            f"%r = call i32 @f{(i + 1) % n}(i32 %y)\n"
            f""
            f"%s = call i32 @f{i * 7 % n}(i32 %r)\n"
            "ret i32 %s\n"
            f"}}"
        )
    yield HEAD + "\n%r = call i32 @f0(i32 %x)\n" + end("%r")


@shape(10_000)
def function_table(size: int) -> Iterator[str]:
    """many kernels that call through one table of many functions, each with an LDS variable"""
    n = size // 10
    for i in range(n):
        yield (
            f"@l{i} = internal addrspace(3) global i8 poison\n"
            f"define internal void @f{i}(i8 %x) {{\n"
            f"store i8 %x, ptr addrspace(3) @l{i}\n"
            "ret void\n"
            f"}}\n"
            f"define amdgpu_kernel void @k{i}(i32 %n) {{\n%e = getelementptr ptr, ptr addrspace(4) @table, i32 %n\n"
            f"%f = load ptr, ptr addrspace(4) %e\ncall void %f(i8 1)\nret void\n}}"
        )
    yield f"@table = addrspace(4) constant [{n} x ptr] [{', '.join(f'ptr @f{i}' for i in range(n))}]"


@shape(10_000)
def small_cycles(size: int) -> Iterator[str]:
    """irreducible cycles of two blocks, one after another"""
    yield HEAD
    for i in range(size // 8):
        yield f"%c{i} = icmp ugt i32 %x, {i}\nbr i1 %c{i}, label %a{i}, label %b{i}"
        for here, there in ("ab", "ba"):
            yield (
                f"{here}{i}:\n"
                f"%l{here}{i} = load volatile i32, {GLOBAL} %own\n"
                f"%t{here}{i} = icmp eq i32 %l{here}{i}, 0\n"
                f"br i1 %t{here}{i}, label %{there}{i}, label %d{i}"
            )
        yield f"d{i}:"
    yield end("%x")


@shape(2_000)
def gotos(size: int) -> Iterator[str]:
    """blocks that jump anywhere, as in a generated lexer: nested irreducible cycles"""
    n = size // 4
    yield HEAD + "\nbr label %b0"
    for i in range(n):
        yield (
            f"b{i}:\n"
            f"%l{i} = load volatile i32, {GLOBAL} %own\n"
            f"%c{i} = icmp eq i32 %l{i}, 0\n"
            f"br i1 %c{i}, label %b{i + 1}, label %b{(i * i * 31 + 7) % n}"
        )
    yield f"b{n}:\n" + end("%x")


@shape(2_000)
def ladder(size: int) -> Iterator[str]:
    """each block goes on or back one: loops nested as deep as they are many"""
    n = size // 4
    yield HEAD + "\nbr label %b0"
    for i in range(n):
        yield (
            f"b{i}:\n"
            f"%l{i} = load volatile i32, {GLOBAL} %own\n"
            f"%c{i} = icmp eq i32 %l{i}, 0\n"
            f"br i1 %c{i}, label %b{i + 1}, label %b{max(i - 1, 0)}"
        )
    yield f"b{n}:\n" + end("%x")


@shape(4_000)
def loop_exits(size: int) -> Iterator[str]:
    """one divergent loop with many exits, each to its own block"""
    n = size // 6
    yield HEAD + "\nbr label %b0"
    for i in range(n):
        yield (
            f"b{i}:\n"
            f"%l{i} = load volatile i32, {GLOBAL} %own\n"
            f"%c{i} = icmp eq i32 %l{i}, {i}\n"
            f"br i1 %c{i}, label %e{i}, label %b{(i + 1) % n}"
        )
    yield from (f"e{i}:\nstore volatile i32 %l{i}, {GLOBAL} %q\nret void" for i in range(n))
    yield "}"


@shape(10_000)
def live_loops(size: int) -> Iterator[str]:
    """many loops, with 300 values live across them all"""
    n = size // 6
    yield HEAD
    yield from (f"%v{i} = load volatile i32, {GLOBAL} %own" for i in range(300))
    yield "br label %b0\nb0:"
    for i in range(n):
        yield (
            f"br label %h{i}\n"
            f"h{i}:\n"
            f"%i{i} = phi i32 [%v{i % 300}, %b{i}], [%j{i}, %h{i}]\n"
            f"%j{i} = add i32 %i{i}, %v{i * 7 % 300}\n"
            f"store volatile i32 %j{i}, {GLOBAL} %own\n"
            f"%c{i} = icmp ult i32 %j{i}, %n\n"
            f"br i1 %c{i}, label %h{i}, label %b{i + 1}\n"
            f"b{i + 1}:"
        )
    yield from total([f"%v{i}" for i in range(300)])


@shape(10_000)
def carried(size: int) -> Iterator[str]:
    """one loop that rotates very many values"""
    n = size // 3
    yield HEAD + "\nbr label %h\nh:"
    yield from (f"%v{i} = phi i32 [{i}, %entry], [%w{(i + 1) % n}, %h]" for i in range(n))
    yield from (f"%w{i} = add i32 %v{i}, %x" for i in range(n))
    yield "%c = icmp ult i32 %w0, %n\nbr i1 %c, label %h, label %d\nd:"
    yield from total([f"%w{i}" for i in range(n)])


@shape(10_000)
def conditions(size: int) -> Iterator[str]:
    """many comparisons that are all live at once, then each used by a select"""
    n = size // 3
    yield HEAD + "\n%v0 = add i32 %x, 1"
    yield from (f"%l{i} = load volatile i32, {GLOBAL} %own\n%c{i} = icmp eq i32 %l{i}, %n" for i in range(n))
    yield from (f"%v{i + 1} = select i1 %c{n - 1 - i}, i32 %v{i}, i32 {i}" for i in range(n))
    yield end(f"%v{n}")


@shape(800)
def wide_vector(size: int) -> Iterator[str]:
    """arithmetic, a shuffle and a loop on vectors of SIZE floats"""
    t = f"<{size} x float>"
    yield HEAD
    yield (f"%a = load {t}, {GLOBAL} %own, align 4\nbr label %h\nh:")
    yield (f"%v = phi {t} [%a, %entry], [%s, %h]\n%m = fmul {t} %v, %v")
    mask = ", ".join(f"i32 {i * 7 % (2 * size)}" for i in range(size))
    yield f"%s = shufflevector {t} %m, {t} %a, <{size} x i32> <{mask}>"
    yield (
        f"%l = load volatile i32, {GLOBAL} %q\n"
        "%c = icmp eq i32 %l, 0\n"
        "br i1 %c, label %h, label %d\n"
        "d:\n"
        f"store {t} %s, {GLOBAL} %own, align 4\n"
        "ret void\n"
        f"}}"
    )


@shape(800)
def insertions(size: int) -> Iterator[str]:
    """a vector of SIZE floats built lane by lane"""
    t = f"<{size} x float>"
    yield HEAD + f"\n%v0 = load {t}, {GLOBAL} %q, align 4"
    yield from (
        f"%l{i} = load volatile float, {GLOBAL} %own\n%v{i + 1} = insertelement {t} %v{i}, float %l{i}, i32 {i}"
        for i in range(size)
    )
    yield f"store {t} %v{size}, {GLOBAL} %own, align 4\nret void\n}}"


@shape(200)
def aggregate(size: int) -> Iterator[str]:
    """an array value of SIZE words built with insertvalue"""
    t = f"[{size} x i32]"
    yield HEAD + f"\n%v0 = load {t}, {GLOBAL} %q"
    yield from (f"%v{i + 1} = insertvalue {t} %v{i}, i32 %x, {i}" for i in range(size))
    yield f"store {t} %v{size}, {GLOBAL} %own\nret void\n}}"


def wide(bits: int, ops: list[str]) -> Iterator[str]:
    yield HEAD + f"\n%v0 = load i{bits}, {GLOBAL} %own\n%b = load i{bits}, {GLOBAL} %q"
    yield from (f"%v{i + 1} = {op} i{bits} %v{i}, %b" for i, op in enumerate(ops))
    yield f"store i{bits} %v{len(ops)}, {GLOBAL} %own\nret void\n}}"


@shape(4_096)
def wide_sums(size: int) -> Iterator[str]:
    """sums, shifts and a division of integers of SIZE bits"""
    return wide(size, ["add", "lshr", "sub", "udiv"])


@shape(100)
def wide_products(size: int) -> Iterator[str]:
    """SIZE products of 256 bits, as in elliptic-curve code"""
    return wide(256, ["mul"] * size)


@shape(300)
def divisions(size: int) -> Iterator[str]:
    """64-bit divisions in one block, each of which becomes a diamond"""
    return wide(64, ["sdiv", "add"] * size)


@shape(1_000_000)
def bytes_copied(size: int) -> Iterator[str]:
    """a constant of SIZE bytes, copied with memcpy"""
    yield f'@c = addrspace(4) constant [{size} x i8] c"{"ab" * (size // 2)}"\n' + HEAD
    yield f"call void @llvm.memcpy.p1.p4.i64({GLOBAL} %q, ptr addrspace(4) @c, i64 {size}, i1 false)\n" + end("%x")


@shape(1_000)
def struct_copies(size: int) -> Iterator[str]:
    """a 512-byte struct copied from one alloca to the next, as unoptimized Rust does"""
    yield HEAD
    yield from (f"%s{i} = alloca [512 x i8], align 16, addrspace(5)" for i in range(size + 1))
    yield f"call void @llvm.memcpy.p5.p1.i32(ptr addrspace(5) %s0, {GLOBAL} %q, i32 512, i1 false)"
    yield from (
        f"call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %s{i + 1}, ptr addrspace(5) %s{i}, i32 512, i1 false)"
        for i in range(size)
    )
    yield f"%r = load i32, ptr addrspace(5) %s{size}\n" + end("%r")


@shape(3_000)
def globals_(size: int) -> Iterator[str]:
    """SIZE global variables that one kernel reads"""
    yield from (f"@g{i} = addrspace(1) global i32 {i}" for i in range(size))
    yield HEAD
    yield from (f"%v{i} = load i32, {GLOBAL} @g{i}" for i in range(size))
    yield from total([f"%v{i}" for i in range(size)])


@shape(1_500)
def lds_variables(size: int) -> Iterator[str]:
    """SIZE LDS variables that one kernel writes and reads"""
    yield from (f"@g{i} = internal addrspace(3) global i32 poison" for i in range(size))
    yield HEAD
    yield from (f"store i32 %x, ptr addrspace(3) @g{i}" for i in range(size))
    yield "call void @llvm.amdgcn.s.barrier()"
    yield from (f"%v{i} = load i32, ptr addrspace(3) @g{i}" for i in range(size))
    yield from total([f"%v{i}" for i in range(size)])


@shape(1_000)
def atomics(size: int) -> Iterator[str]:
    """SIZE atomics in one block, each of which becomes a loop or a one-lane branch"""
    yield HEAD
    yield from (
        f"atomicrmw {['add', 'umax', 'nand'][i % 3]} {GLOBAL} %q, i32 {['1', '%x', '%x'][i % 3]} seq_cst"
        for i in range(size)
    )
    yield end("%x")


@shape(10_000)
def guards(size: int) -> Iterator[str]:
    """guarded loads under eight conditions, as in a padded convolution"""
    n = size // 6
    yield HEAD
    yield from (f"%c{i} = icmp ugt i32 %x, {i}" for i in range(8))
    yield "br label %b0\nb0:"
    for i in range(n):
        yield (
            f"br i1 %c{i % 8}, label %a{i}, label %b{i + 1}\n"
            f"a{i}:\n"
            f"%e{i} = getelementptr i32, {GLOBAL} %own, i32 {i}\n"
            f"%l{i} = load i32, {GLOBAL} %e{i}\n"
            f"br label %b{i + 1}\n"
            f"b{i + 1}:\n"
            f"%v{i} = phi i32 [%l{i}, %a{i}], [0, %b{i}]"
        )
    yield from total([f"%v{i}" for i in range(n)])


@shape(10_000)
def debug_info(size: int) -> Iterator[str]:
    """a location for each instruction, each inlined at the one before, and a type for each"""
    yield HEAD.replace(" {", " !dbg !3 {") + "\n%v0 = add i32 %x, 1"
    yield from (f"%v{i + 1} = mul i32 %v{i}, %v{i}, !dbg !{10 + 2 * i}" for i in range(size))
    yield end(f"%v{size}")
    yield (
        "!llvm.dbg.cu = !{!0}\n"
        "!llvm.module.flags = !{!2}\n"
        "!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)"
    )
    yield '!1 = !DIFile(filename: "k.c", directory: ".")\n!2 = !{i32 2, !"Debug Info Version", i32 3}'
    yield (
        '!3 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 1, type: !4, unit: !0, '
        "spFlags: DISPFlagDefinition)\n"
        "!4 = !DISubroutineType(types: !{})"
    )
    for i in range(size):
        inlined = f", inlinedAt: !{8 + 2 * i}" if i else ""
        yield f"!{10 + 2 * i} = !DILocation(line: {i + 1}, scope: !{11 + 2 * i}{inlined})"
        yield f"!{11 + 2 * i} = distinct !DILexicalBlock(scope: !{9 + 2 * i if i else 3}, file: !1, line: {i + 1})"


def text(name: str, size: int) -> str:
    """A module of about `size` instructions, or of as many elements of data."""
    return "\n".join(['target triple = "amdgcn-amd-amdhsa"', *SHAPES[name](size)]) + "\n"
