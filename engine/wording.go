package engine

import (
	"slices"
	"strings"
)

// wording is the plain words of explanations that something in a cluster may
// well be named, too.
var wording = strings.Fields(`a access add admission affinity all an and anti-affinity at best bind capabilities claim class
	cluster container cordon create disks driver empty evict feature fits for free gates has hold host in is it label level
	like limit lower match name namespace new no of on one port prefer priority quota raise release remove request reservation room run runtime
	scheduler scheduling selector set skew spread taint term the to tolerate use user volume wait with zone`)

// isWording reports whether a word is there as part of a sentence, which would
// be unreadable without it. Alone, quoted, or in a path or label, it is a name.
func isWording(before, w, after string) bool {
	begins := before == "" || strings.HasSuffix(before, " ")
	ends := after == "" || strings.ContainsAny(after[:1], " ,;:.")
	return begins && ends && before+after != "" && slices.Contains(wording, w)
}
