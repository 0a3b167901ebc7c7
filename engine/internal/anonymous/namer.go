package anonymous

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rbac"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Namer gives the words of an answer stand-ins such as "pod-1" and "label-2", in the
// order that it meets them. It belongs to one goroutine.
type Namer struct {
	s        *cluster.Snapshot
	standIns map[string]string
	used     map[words.Sort]int
}

// NewNamer returns a namer whose stand-ins are not the names of a snapshot's nodes.
func NewNamer(s *cluster.Snapshot) *Namer {
	return &Namer{s: s, standIns: map[string]string{}, used: map[words.Sort]int{}}
}

// Knows implements words.Namer: the reader hears of everything, under another name.
func (*Namer) Knows(string) bool { return true }

// Name implements words.Namer.
func (n *Namer) Name(w words.Word) string {
	switch {
	case w.Sort == "", w.Sort == words.FreeText:
		return words.Hidden
	case w.Sort == words.Quotation:
		return n.Prose(w.Text, WordsOf(w.About))
	case isKubernetes(w):
		return w.Text
	}
	for n.standIns[w.Text] == "" {
		n.used[w.Sort]++
		next := string(w.Sort) + "-" + strconv.Itoa(n.used[w.Sort])
		if _, taken := n.s.NodeNamed(next); !taken {
			n.standIns[w.Text] = next
		}
	}
	return n.standIns[w.Text]
}

// Prose rewrites a text that has no typed arguments, by replacing the private words in it.
func (n *Namer) Prose(text string, private map[string]bool) string {
	return dottedName.ReplaceAllStringFunc(text, func(name string) string {
		if _, isNode := n.s.NodeNamed(name); isNode {
			return n.Name(words.Node(name))
		}
		if private[name] {
			return n.Name(words.Name(name))
		}
		parts := strings.Split(name, ".") // it may be a field's path
		for i, part := range parts {
			if slices.ContainsFunc(word.FindAllString(part, -1), func(w string) bool { return private[w] }) {
				parts[i] = n.Name(words.Name(part))
			}
		}
		return strings.Join(parts, ".")
	})
}

var dottedName = regexp.MustCompile(`[\pL\pN]+([-_.]+[\pL\pN]+)*`)

// WordsOf returns the words that an export would replace in some objects.
func WordsOf(objects ...manifest.Object) map[string]bool {
	d := newDictionary(new(cluster.Snapshot))
	d.strict = true
	for _, object := range objects {
		d.object(object.DeepCopyObject().(manifest.Object))
	}
	private := map[string]bool{}
	for text := range d.standIns {
		private[text] = true
	}
	return private
}

// isKubernetes reports whether a word is the same in every cluster.
func isKubernetes(w words.Word) bool {
	switch w.Sort {
	case words.KindName:
		_, err := manifest.ParseKind(w.Text)
		return err == nil || rbac.ParseResource(w.Text).BuiltIn
	case words.LabelKey:
		return w.Text == metav1.ObjectNameField || isOwnKey(w.Text)
	case words.ResourceName:
		name := strings.TrimPrefix(strings.TrimPrefix(w.Text, "requests."), "limits.")
		return !strings.Contains(name, "/") || name == "count/pods" || isOwnKey(name)
	}
	return slices.Contains(constantNames, w.Text)
}
