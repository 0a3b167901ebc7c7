package render

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// count writes "1 pod" or "2 pods".
func count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func number[N int | int32](n N) styled { return styled(strconv.Itoa(int(n))) }

func countIf[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// amount writes a resource in cores, binary units or pieces.
func amount(resource string, n int64) string {
	short := func(x float64, digits float64) string {
		return strconv.FormatFloat(math.Round(x*digits)/digits, 'f', -1, 64)
	}
	switch {
	case resource == "cpu":
		return short(float64(n)/1000, 1000)
	case resource == "memory", resource == "ephemeral-storage", strings.HasPrefix(resource, "hugepages-"):
		x, units := float64(n), []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
		for ; x >= 1024; x /= 1024 {
			units = units[1:]
		}
		return short(x, 10) + units[0]
	}
	return fmt.Sprint(n)
}

func amounts(all map[string]int64) string {
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(all)) {
		parts = append(parts, amount(resource, all[resource])+" "+resource)
	}
	return strings.Join(parts, ", ")
}

// requestedShare writes how much of a resource is requested.
func requestedShare(u *berthv1.Usage) styled {
	if u.GetAllocatable() == 0 {
		return "none"
	}
	return plain(fmt.Sprintf("%s of %s (%.0f%%)", amount(u.GetResource(), u.GetRequested()), amount(u.GetResource(), u.GetAllocatable()),
		100*float64(u.GetRequested())/float64(u.GetAllocatable())))
}

// price leaves out the noise of adding fractions.
func price(x float64) styled { return styled(strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)) }

// objectText writes Kind/namespace/name, or Kind/name.
func objectText(ref *berthv1.ObjectRef) string {
	if ref.GetNamespace() == "" {
		return ref.GetKind() + "/" + ref.GetName()
	}
	return ref.GetKind() + "/" + ref.GetNamespace() + "/" + ref.GetName()
}

func localTime(t *timestamppb.Timestamp) string { return t.AsTime().Local().Format(time.DateTime) }

func timeOf(t time.Time) string { return t.Local().Format(time.RFC3339) }

// enumText writes a value such as HOLD_STATE_LOST as "lost".
func enumText(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "_", " ")
}
