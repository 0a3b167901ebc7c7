package fixes

// Supposition returns what the fix at an index of Run's result was proven with.
func (s *Search) Supposition(i int) Supposition { return s.proven[i].supposed }
