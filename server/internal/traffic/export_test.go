package traffic

// HeadStart is how long a call runs before it needs a turn.
const HeadStart = headStart

// WithoutTurns returns traffic in which no turn ever comes.
func WithoutTurns() *Traffic {
	t := New(Budget{})
	t.processors = nil
	return t
}
