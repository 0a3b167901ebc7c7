package cluster

// UID reads a stored pod's without decoding the rest. A pod that a batch made has none.
func (p *Pod) UID() string {
	const metadata, uid = 1, 5
	return string(firstField(firstField(p.data, metadata), uid))
}

func firstField(message []byte, wanted uint64) []byte {
	for len(message) > 0 {
		number, value, rest := nextField(message)
		if number == wanted {
			return value
		}
		message = rest
	}
	return nil
}
