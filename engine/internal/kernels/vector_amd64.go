package kernels

import "golang.org/x/sys/cpu"

//go:generate go -C avo run . -pkg kernels -out ../avx2_amd64.s -stubs ../avx2_amd64.go

// Vector says that the kernels use AVX2. GODEBUG=cpu.avx2=off leaves them to their Go loops.
// Only tests change it.
var Vector = cpu.X86.HasAVX2
