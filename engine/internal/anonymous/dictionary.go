package anonymous

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// dictionary gives stand-ins. Until assign is called it only learns what needs one.
//
// Names are replaced a word at a time, because Kubernetes makes names from names:
// claim data-db-0 must stay that of volume data in pod 0 of StatefulSet db.
type dictionary struct {
	standIns map[string]string
	nodes    map[string]string
	// described are the words of the rows of the snapshot's custom kinds. They stay, or
	// the rows would no longer describe the objects.
	described map[string]bool
	// strict replaces even the labels that an export keeps so as to give the same answers.
	strict bool
}

// newDictionary names the nodes. Ties go by a hash of the name, so each
// gets the stand-in whose hash has the same rank.
func newDictionary(s *cluster.Snapshot) *dictionary {
	var names, standIns []string
	digits := len(strconv.Itoa(s.Count(manifest.Node)))
	for record := range s.Records(manifest.Node, "") {
		names, standIns = append(names, record.Key.Name), append(standIns, fmt.Sprintf("node-%0*d", digits, len(names)+1))
	}
	byTieBreak := func(a, b string) int { return cmp.Compare(cluster.TieBreakOf(a), cluster.TieBreakOf(b)) }
	slices.SortFunc(names, byTieBreak)
	slices.SortFunc(standIns, byTieBreak)
	d := &dictionary{standIns: map[string]string{}, nodes: map[string]string{}, described: describedWords(s)}
	for i, name := range names {
		d.nodes[name] = standIns[i]
	}
	return d
}

func (d *dictionary) node(name string) string {
	if standIn, ok := d.nodes[name]; ok || name == "" {
		return standIn
	}
	return "host-" + d.words(name) // "node-7" might stay as it is, and be a stand-in too
}

var (
	// An address is one word, or its numbers would all stay.
	word      = regexp.MustCompile(`\b\d{1,3}([-.]\d{1,3}){3}\b|[\pL\pN]+`)
	ordinal   = regexp.MustCompile(`^\d{1,5}$`)
	fullStops = regexp.MustCompile(`^\d+(\.\d+){3}$`)
)

func (d *dictionary) words(text string) string {
	if isDriver(text) {
		return text
	}
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if ordinal.MatchString(w) || slices.Contains(plainWords, w) || d.described[w] && !d.strict {
			return w
		}
		return d.whole(w)
	})
}

// whole returns one stand-in for a text of any length.
func (d *dictionary) whole(text string) string {
	standIn, known := d.standIns[text]
	if !known {
		d.standIns[text] = ""
	}
	return standIn
}

// letters has no vowel, so that no stand-in is a word that stays.
const letters = "bcdfghjklmnpqrstvwxz"

// assign gives the words stand-ins of one length and in the same order, so that
// what is decided by the order of names is mostly decided as before.
func (d *dictionary) assign() {
	length := 3
	for room := 8000; room < 2*len(d.standIns); room *= len(letters) {
		length++
	}
	next, address := 0, 0
	for _, w := range slices.Sorted(maps.Keys(d.standIns)) {
		if fullStops.MatchString(w) {
			address++
			d.standIns[w] = fmt.Sprintf("10.%d.%d.%d", address>>16, address>>8&255, address&255)
		}
		for ; d.standIns[w] == ""; next++ {
			standIn := make([]byte, length)
			for i, n := length-1, next; i >= 0; i, n = i-1, n/len(letters) {
				standIn[i] = letters[n%len(letters)]
			}
			if _, taken := d.standIns[string(standIn)]; !taken {
				d.standIns[w] = string(standIn)
			}
		}
	}
}
