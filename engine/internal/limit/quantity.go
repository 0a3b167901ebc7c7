package limit

import (
	"iter"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Kubernetes' quantities are exact, so parsing 1e-1000000000, or comparing
// 1e1000000000 with 1, works out a number of a billion digits.
const (
	digits         = 40
	exponentDigits = 2
)

// ErrQuantity is the error for a quantity that is not safe to work with.
var ErrQuantity = Errorf("a quantity is over the limit of %d digits, and %d in its exponent", digits, exponentDigits)

// ParseQuantity is resource.ParseQuantity, within the limit.
func ParseQuantity(text string) (resource.Quantity, error) {
	for range ExcessDigits([]byte(text)) {
		return resource.Quantity{}, ErrQuantity
	}
	return resource.ParseQuantity(text)
}

// ExcessDigits finds what would be over the limit if it were a quantity, in any
// encoding, and yields the offset of the first digit too many in each. What
// follows a lower-case letter is passed over, as every digest has such runs.
func ExcessDigits(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(data); i++ {
			if !numeric(data[i]) {
				continue
			}
			start, excess := i, -1
			i = endOfNumber(data, i)
			if i-start > digits {
				excess = start + digits
			} else if i+1 < len(data) && (data[i] == 'e' || data[i] == 'E') && (start == 0 || data[start-1] < 'a' || data[start-1] > 'z') {
				exponent := i + 1
				if data[exponent] == '+' || data[exponent] == '-' {
					exponent++
				}
				if endOfNumber(data, exponent)-exponent > exponentDigits {
					excess = exponent + exponentDigits
				}
			}
			if excess >= 0 && !yield(excess) {
				return
			}
		}
	}
}

func numeric(b byte) bool { return '0' <= b && b <= '9' || b == '.' }

func endOfNumber(data []byte, i int) int {
	for i < len(data) && numeric(data[i]) {
		i++
	}
	return i
}
