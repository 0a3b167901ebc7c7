package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/csv"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tokens are kept as digests, which all take equally long to compare.
type tokens []token

type token struct {
	digest [sha256.Size]byte
	user   *User
}

// readTokens reads the API server's format. No error quotes the file.
func readTokens(path string, data []byte) (all tokens, err error) {
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lines := map[string]int{}
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		reader := csv.NewReader(strings.NewReader(line))
		reader.TrimLeadingSpace = true
		read, err := reader.Read()
		var fields [4]string
		for j := range min(len(read), len(fields)) {
			fields[j] = strings.TrimSpace(read[j])
		}
		secret, name, uid, groups := fields[0], fields[1], fields[2], fields[3]
		if err != nil || len(read) > len(fields) || secret == "" || name == "" {
			return nil, fmt.Errorf(`%s:%d: the line is not token,user or token,user,uid,"group,group"`, path, i+1)
		}
		if lines[secret] != 0 {
			return nil, fmt.Errorf("%s:%d: line %d has the same token", path, i+1, lines[secret])
		}
		lines[secret] = i + 1
		user := &User{Name: name, UID: uid}
		for group := range strings.SplitSeq(groups, ",") {
			if group = strings.TrimSpace(group); group != "" {
				user.Groups = append(user.Groups, group)
			}
		}
		user.Groups = authenticated(user.Groups)
		all = append(all, token{sha256.Sum256([]byte(secret)), user})
	}
	return all, nil
}

func (all tokens) find(secret string) (user *User) {
	digest := sha256.Sum256([]byte(secret))
	for i := range all {
		if subtle.ConstantTimeCompare(all[i].digest[:], digest[:]) == 1 {
			user = all[i].user
		}
	}
	return user
}
