package main

//go:generate go run . -out ../../stages/internal/kernel/passes_amd64.s -stubs ../../stages/internal/kernel/passes_amd64.go -pkg kernel passes

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Each pass repeats its twin in the kernel's portable.go, operation for operation.
var _ = register("passes", func() {
	for _, v := range allVectors {
		combine(v)
		dot(v)
		tanh(v)
	}
})

func combine(v vectors) {
	v.text("combine", fmt.Sprintf("func(dst, x0, x1, x2, x3 []%[1]s, c0, c1, c2, c3 %[1]s)", v.goType()))
	dst := base("dst")
	var terms, scales [4]reg.Register
	for i := range terms {
		terms[i] = base(fmt.Sprint("x", i))
		scales[i] = v.broadcast(address(build.Param(fmt.Sprint("c", i))))
	}
	eachStep("dst", v.bytes/v.element, func(index reg.Register) {
		sum := v.mul(scales[0], v.at(terms[0], index))
		for i := 1; i < len(terms); i++ {
			sum = v.add(sum, v.mul(scales[i], v.at(terms[i], index)))
		}
		build.VMOVUPS(sum, v.at(dst, index))
	})
	finish()
}

func dot(v vectors) {
	v.text("dot", fmt.Sprintf("func(x, y []%[1]s) %[1]s", v.goType()))
	x, y := base("x"), base("y")
	add := choose(v.single(), build.VADDPS, build.VADDPD)
	sums := make([]reg.VecVirtual, 64/v.bytes)
	for i := range sums {
		sums[i] = v.register()
		v.zero(sums[i])
	}
	eachStep("x", 64/v.element, func(index reg.Register) {
		for i, sum := range sums {
			add(v.mul(v.load(v.at(x, index).Offset(i*v.bytes)), v.at(y, index).Offset(i*v.bytes)), sum, sum)
		}
	})
	sum, upper := sums[0], sums[len(sums)-1]
	if v.wide() {
		upper = build.YMM()
		build.VEXTRACTF64X4(operand.U8(1), sum, upper)
	}
	add(upper, sum.AsY(), sum.AsY())
	build.VEXTRACTF128(operand.U8(1), sum.AsY(), upper.AsX())
	add(upper.AsX(), sum.AsX(), sum.AsX())
	for half := 8; half >= v.element; half /= 2 {
		build.VPSRLDQ(operand.U8(half), sum.AsX(), upper.AsX())
		add(upper.AsX(), sum.AsX(), sum.AsX())
	}
	choose(v.single(), build.VMOVSS, build.VMOVSD)(sum.AsX(), address(build.ReturnIndex(0)))
	finish()
}

func tanh(v vectors) {
	const limit, ln2High = 20, 355.0 / 512
	mantissaBits := choose(v.single(), 23, 52)
	var series []float64
	for n, factorial := 2, 2.0; n <= choose(v.single(), 7, 13); n++ {
		series = append(series, 1/factorial)
		factorial *= float64(n + 1)
	}

	v.text("tanh", fmt.Sprintf("func(dst, src []%s)", v.goType()))
	dst, src := base("dst"), base("src")
	ceiling, rounder := v.load(v.constant(limit)), v.load(v.constant(math.Ldexp(1.5, mantissaBits)))
	eachStep("dst", v.bytes/v.element, func(index reg.Register) {
		argument := v.load(v.at(src, index))
		sign := v.and(argument, v.bits(1<<(8*v.element-1)))
		// In this order the minimum keeps a NaN.
		x := v.apply(choose(v.single(), build.VMINPS, build.VMINPD), ceiling, v.xor(argument, sign))
		x = v.add(x, x)
		rounded := v.add(v.mul(x, v.constant(math.Log2E)), rounder)
		k := v.sub(rounded, rounder)
		r := v.sub(v.sub(x, v.mul(k, v.constant(ln2High))), v.mul(k, v.constant(math.Ln2-ln2High)))
		small := v.add(v.mul(v.horner(r, series...), v.mul(r, r)), r)

		// The low bits of rounded are k, and move into the exponent of 1.
		power := v.apply(choose(v.single(), build.VPSLLD, build.VPSLLQ), rounded, operand.U8(mantissaBits))
		power = v.apply(choose(v.single(), build.VPADDD, build.VPADDQ), power, v.constant(1))
		e := v.add(v.mul(power, small), v.sub(power, v.constant(1)))
		build.VMOVUPS(v.or(v.div(e, v.add(e, v.constant(2))), sign), v.at(dst, index))
	})
	finish()
}
