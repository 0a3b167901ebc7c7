package access

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tokens are kept by digest, so that the time of a look-up tells nothing of one.
type tokens map[[sha256.Size]byte]*User

// readTokens reads the API server's format. No error quotes the file.
func readTokens(path string, data []byte) (tokens, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	all, lines := tokens{}, map[string]int{}
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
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
			group = strings.TrimSpace(group)
			if group != "" {
				user.Groups = append(user.Groups, group)
			}
		}
		user.Groups = authenticated(user.Groups)
		all[sha256.Sum256([]byte(secret))] = user
	}
	return all, nil
}

func (all tokens) find(secret string) *User { return all[sha256.Sum256([]byte(secret))] }
