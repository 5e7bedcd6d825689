// What the programs of cpp_program.py are built from. It needs no C++ library, and has no undefined behaviour.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using bytes4 = u8 __attribute__((ext_vector_type(4)));
using shorts4 = u16 __attribute__((ext_vector_type(4)));
using ints4 = int __attribute__((ext_vector_type(4)));
#define NOINLINE __attribute__((noinline))

template <class T> const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> T &pick(bool first, T &a, T &b) {
    if (first) return a;
    return b;
}
template <class T> void swap(T &a, T &b) {
    T old = a;
    a = b;
    b = old;
}

template <class T, int N> struct Array {
    T items[N];
    T &operator[](u32 index) { return items[index]; }
    const T &operator[](u32 index) const { return items[index]; }
    T *begin() { return items; }
    T *end() { return items + N; }
};

template <int N> struct Number {
    constexpr operator u32() const { return N; }
};
template <int N, class F> void repeat(F body) {
    if constexpr (N > 0) {
        repeat<N - 1>(body);
        body(Number<N - 1>());
    }
}
template <class T, class F> u32 fold(const T *first, const T *last, u32 total, F step) {
    for (; first != last; ++first) total = step(total, *first);
    return total;
}

struct Record {
    u32 a;
    u16 b;
    u8 c;
    u64 d;
    u32 e[3];
};
union Pun {
    u64 whole;
    u32 dwords[2];
    u16 shorts[4];
    u8 bytes[8];
};
struct Arguments {
    Record record;
    u32 table[8];
};

struct Guard {
    u32 &target;
    u32 amount;
    ~Guard() { target = target * 5 + amount; }
};

struct Base {
    u32 state;
    Base(u32 state) : state(state) {}
    virtual u32 step(u32 x) { return state += x; }
};
template <u32 K> struct Scaled : Base {
    u32 extra;
    Scaled(u32 state) : Base(state), extra(state ^ K) {}
    u32 step(u32 x) override { return extra = extra * K + Base::step(x); }
};

// Calls that stay, one for each kind of effect.
NOINLINE static u32 pure(u32 x, u32 y) { return (x ^ x >> 7) * 0x9e3779b1 + y; }
NOINLINE static u32 pure_loop(u32 x) {
    static const u8 table[4] = {3, 1, 4, 15};
    for (u32 left = x & 3; left != 0; left--) x = x * 3 + table[left];
    return x;
}
template <class T> NOINLINE static u32 peek(const T &place) { return place; }
template <class T> NOINLINE static void poke(T &place, u32 x) { place = place * 3u + x; }
NOINLINE static u32 by_value(Record record, u32 x) {
    record.e[x % 3] += x;
    return record.a + record.b + record.c + u32(record.d >> 9) + record.e[0] - record.e[2];
}

// OpenCL's `select`, as its libraries write it.
static u32 blend(u32 x, u32 y) {
    ints4 a = {int(x), int(y), int(x ^ y), int(~x)}, b = a.wxyz;
    ints4 chosen = a ^ ((a ^ b) & (x & 1 ? a < b : a.yzwx > b)), least = a ^ ((a ^ b) & (b < a));
    return u32(chosen.x) + u32(chosen.w) * 3 + u32(least.y) - u32(least.z);
}
