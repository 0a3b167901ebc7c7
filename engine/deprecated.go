package engine

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/anonymous"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// These rewrite text that has been worded already, so they can go only by spelling.

// Conceal hides, in a text, each "namespace/name" of a namespace that is not among some,
// and each word that is such a namespace's name or that of a reservation in one.
//
// Deprecated: set Question.ConfinedTo, which tells a name from a word that is spelt like one.
func (s *Snapshot) Conceal(text string, namespaces []string) string {
	private := map[string]bool{}
	for _, kind := range []manifest.Kind{manifest.Pod, "PersistentVolumeClaim"} {
		for namespace := range s.state.NamespacesWith(kind) {
			private[namespace] = true
		}
	}
	for volume := range cluster.List[*corev1.PersistentVolume](&s.state, "") {
		if claim := volume.Spec.ClaimRef; claim != nil {
			private[claim.Namespace] = true
		}
	}
	for _, hold := range s.state.Holds() {
		if reservation, _ := hold.HeldBy(); !slices.Contains(namespaces, hold.Namespace) {
			private[reservation] = true
		}
	}
	return pathOrWord.ReplaceAllStringFunc(text, func(match string) string {
		steps := strings.Split(match, "/")
		if slices.ContainsFunc(steps[:max(len(steps)-1, 1)], func(step string) bool { return private[step] && !slices.Contains(namespaces, step) }) {
			return words.Hidden
		}
		return match
	})
}

var pathOrWord = regexp.MustCompile(`\w([-.:/\w]*\w)?`)

// Redactor replaces the names and labels in texts with stand-ins. The same word always
// gets the same one.
//
// Deprecated: set Question.Redact.
type Redactor struct {
	namer   *anonymous.Namer
	private map[string]bool
}

// Redactor returns one that knows the words of this snapshot and of some explanations of it.
//
// Deprecated: set Question.Redact, which tells a name from a word that is spelt like one.
func (s *Snapshot) Redactor(explanations ...*Explanation) *Redactor {
	var objects []manifest.Object
	for record := range s.List("", "", manifest.Key{}) {
		named := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: record.Key.Namespace, Name: record.Key.Name}}
		// Of a pod only the name is ever given, and a role is full of plain words.
		if record.Key.Kind == manifest.Pod || strings.HasSuffix(string(record.Key.Kind), "Role") {
			objects = append(objects, named)
		} else {
			objects = append(objects, s.state.Object(record.Key))
		}
	}
	for _, e := range explanations {
		// What it has from the scheduler's configuration and the request, it has as words.
		others := slices.Concat(e.UnknownNodes, wordsOfSchedulers(e.schedulers))
		objects = append(append(objects, e.mentioned...), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strings.Join(others, " ")}})
	}
	return &Redactor{anonymous.NewNamer(&s.state), anonymous.WordsOf(objects...)}
}

// wordsOfSchedulers returns the names that explanations take from some profiles.
func wordsOfSchedulers(profiles map[string]*rules.Profile) (names []string) {
	for name, profile := range profiles {
		names = append(names, name)
		for _, gap := range profile.Unmodelled {
			names = append(names, words.Each(gap.Names, func(w words.Word) string { return w.Text })...)
		}
		for _, constraint := range profile.DefaultSpread {
			if !profile.BuiltInSpread {
				names = append(names, constraint.TopologyKey)
			}
		}
	}
	return names
}

// Text returns a text with its private words replaced.
func (r *Redactor) Text(text string) string { return r.namer.Prose(text, r.private) }
