package validate

import "strings"

// apimachinery checks names with regular expressions, which would cost as much
// as deciding the pod. These accept the usual spellings at once, and leave the
// rest, valid or not, to it.

// plain accepts up to 63 lower-case letters and digits, in runs that single
// dashes, or dots if allowed, join.
func plain(text string, dots bool) bool {
	joined := true // no joiner may come first
	for _, b := range []byte(text) {
		switch {
		case 'a' <= b && b <= 'z' || '0' <= b && b <= '9':
			joined = false
		case !joined && (b == '-' || b == '.' && dots):
			joined = true
		default:
			return false
		}
	}
	return !joined && len(text) <= 63
}

// plainKey accepts "name" and "prefix/name".
func plainKey(key string) bool {
	prefix, name, prefixed := strings.Cut(key, "/")
	return plain(prefix, true) && (!prefixed || plain(name, true))
}
