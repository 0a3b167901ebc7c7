// Command avo writes the kernels' AVX2 forms. It is a module of its own, so that building Berth
// does not need it.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // it is an assembly language
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	. "github.com/mmcloughlin/avo/reg"     //nolint:staticcheck // likewise
)

const (
	chunk      = 64
	exactBits  = 46 // of kernels.ExactBelow
	maxScore   = 100
	twoToThe52 = 0x4330000000000000
)

func main() {
	short()
	atLeast()
	scorer("leastOfTwoAVX2", least)
	scorer("balanceOfTwoAVX2", balance)
	scorer("evennessOfTwoAVX2", func(x, y resource) VecVirtual { return evenness(x.share(true), y.share(true)) })
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func pointer(name string) Register { return Load(Param(name), GP64()) }

func finish(result GPVirtual) {
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

func broadcast(value Register) VecVirtual {
	low, all := XMM(), YMM()
	VMOVQ(value, low)
	VPBROADCASTQ(low, all)
	return all
}

var constants = map[[4]uint64]Mem{}

// table returns four numbers in memory.
func table(values [4]uint64) Mem {
	if _, known := constants[values]; !known {
		constants[values] = GLOBL("constant"+string(rune('A'+len(constants))), RODATA|NOPTR)
		for i, value := range values {
			DATA(8*i, U64(value))
		}
	}
	return constants[values]
}

func each(value uint64) Mem       { return table([4]uint64{value, value, value, value}) }
func eachFloat(value float64) Mem { return each(math.Float64bits(value)) }
func eachInt32(value uint64) Mem  { return each(value<<32 | value) }

func short() {
	function("shortAVX2", "func(allocatable, requested *[64]int64, amount int64) uint64")
	has, used, amount, lanes := pointer("allocatable"), pointer("requested"), broadcast(pointer("amount")), GP64()
	XORQ(lanes, lanes)
	for i := 0; i < chunk; i += 4 {
		left, signs := YMM(), GP64()
		VMOVDQU(Mem{Base: has, Disp: 8 * i}, left)
		VPSUBQ(Mem{Base: used, Disp: 8 * i}, left, left)
		VPSUBQ(amount, left, left)
		VMOVMSKPD(left, signs.As32())
		SHLQ(U8(i), signs)
		ORQ(signs, lanes)
	}
	finish(lanes)
}

func atLeast() {
	function("atLeastAVX2", "func(values *[64]uint8, least uint64) uint64")
	values, low, least := pointer("values"), XMM(), YMM()
	VMOVQ(pointer("least"), low)
	VPBROADCASTB(low, least)
	halves := [2]GPVirtual{GP64(), GP64()}
	for i, half := range halves {
		lower := YMM()
		VPMINUB(Mem{Base: values, Disp: 32 * i}, least, lower)
		VPCMPEQB(least, lower, lower)
		VPMOVMSKB(lower, half.As32())
	}
	SHLQ(U8(32), halves[1])
	ORQ(halves[1], halves[0])
	finish(halves[0])
}

// resource is four lanes of a demand.
type resource struct {
	has, more VecVirtual
	used      Mem
}

// toFloat converts numbers below 2^52, for which AVX2 has no instruction: as the mantissa of
// 2^52, such a number adds itself to that.
func toFloat(from VecVirtual) VecVirtual {
	to := YMM()
	VPOR(each(twoToThe52), from, to)
	VSUBPD(each(twoToThe52), to, to)
	return to
}

func truncate(from VecVirtual) VecVirtual {
	to := XMM()
	VCVTTPD2DQY(from, to)
	return to
}

func (r resource) freePercent() VecVirtual {
	free, zero, positive := YMM(), YMM(), YMM()
	VPSUBQ(r.used, r.has, free)
	VPSUBQ(r.more, free, free)
	VPXOR(zero, zero, zero)
	VPCMPGTQ(zero, free, positive)
	VPAND(positive, free, free)
	percent := toFloat(free)
	VMULPD(eachFloat(maxScore), percent, percent)
	VDIVPD(toFloat(r.has), percent, percent)
	return truncate(percent)
}

func (r resource) share(withPod bool) VecVirtual {
	used, over := YMM(), YMM()
	VMOVDQU(r.used, used)
	if withPod {
		VPADDQ(r.more, used, used)
	}
	VPCMPGTQ(r.has, used, over)
	VBLENDVPD(over, r.has, used, used)
	share := toFloat(used)
	VDIVPD(toFloat(r.has), share, share)
	return share
}

func least(x, y resource) VecVirtual {
	sum := x.freePercent()
	VPADDD(y.freePercent(), sum, sum)
	VPSRAD(U8(1), sum, sum)
	return sum
}

func evenness(x, y VecVirtual) VecVirtual {
	one := YMM()
	VSUBPD(y, x, x)
	VANDPD(each(math.MaxInt64), x, x)
	VMULPD(eachFloat(0.5), x, x)
	VMOVUPD(eachFloat(1), one)
	VSUBPD(x, one, x)
	VMULPD(eachFloat(maxScore), x, x)
	return truncate(x)
}

func balance(x, y resource) VecVirtual {
	change := evenness(x.share(true), y.share(true))
	VPSUBD(evenness(x.share(false), y.share(false)), change, change)
	VPADDD(eachInt32(maxScore/2), change, change)
	VPSRAD(U8(1), change, change)
	VPADDD(eachInt32(maxScore/2), change, change)
	return change
}

// scorer writes a loop over each four lanes of which any is wanted. score gives theirs, in 32 bits each.
func scorer(name string, score func(x, y resource) VecVirtual) {
	function(name, "func(xHas, xUsed *[64]int64, xMore int64, yHas, yUsed *[64]int64, yMore int64, lanes uint64, weight int64, out *[64]int64) uint64")
	xHas, xUsed, yHas, yUsed, out, lanes := pointer("xHas"), pointer("xUsed"), pointer("yHas"), pointer("yUsed"), pointer("out"), pointer("lanes")
	xMore, yMore, weight, rest := broadcast(pointer("xMore")), broadcast(pointer("yMore")), broadcast(pointer("weight")), GP64()
	XORQ(rest, rest)

	Label("next")
	BSFQ(lanes, RCX)
	JZ(LabelRef("done"))
	ANDQ(U8(chunk-4), RCX)
	at := func(column Register) Mem { return Mem{Base: column, Index: RCX, Scale: 8} }
	four := GP64()
	MOVQ(lanes, four)
	SHRQ(CL, four)
	ANDQ(U8(0b1111), four)
	wanted, bits := broadcast(four), table([4]uint64{1, 2, 4, 8})
	VPAND(bits, wanted, wanted)
	VPCMPEQQ(bits, wanted, wanted)
	SHLQ(CL, four)
	XORQ(four, lanes)

	x, y := resource{YMM(), xMore, at(xUsed)}, resource{YMM(), yMore, at(yUsed)}
	VMOVDQU(at(xHas), x.has)
	VMOVDQU(at(yHas), y.has)
	usual, other, unusual := YMM(), YMM(), GP64()
	VPSUBQ(each(1), x.has, usual)
	VPSUBQ(each(1), y.has, other)
	VPOR(other, usual, usual)
	VPSRLQ(U8(exactBits), usual, usual)
	VPCMPEQQ(each(0), usual, usual)
	VPANDN(wanted, usual, other)
	VMOVMSKPD(other, unusual.As32())
	SHLQ(CL, unusual)
	ORQ(unusual, rest)
	VPAND(usual, wanted, wanted)

	total := YMM()
	VPMOVSXDQ(score(x, y), total)
	VPMULDQ(weight, total, total)
	VPAND(wanted, total, total)
	VPADDQ(at(out), total, total)
	VMOVDQU(total, at(out))
	JMP(LabelRef("next"))

	Label("done")
	finish(rest)
}
