package parity_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// askAll puts a question in every way that a confined or redacted caller can, and some
// ways that fail. It returns all that they would read.
func askAll(q *inquiry, s *engine.Snapshot, question engine.Question) string {
	var all strings.Builder
	add := func(answer any, err error) {
		if err != nil {
			q.seen["error"]++
			answer = question.Describe(err)
		}
		text, err := json.Marshal(answer)
		q.must(err)
		all.Write(append(text, '\n'))
	}
	ctx, namespace := q.Context(), question.Stored[0].Namespace
	question.Detail, question.Admitted = engine.Detail{Fixes: true}, true
	add(s.Explain(ctx, question))
	add(s.ExplainPending(ctx, namespace, question))
	wrong := question
	wrong.Profile = question.Stored[0].Name
	add(s.Explain(ctx, wrong))
	wrong.Profile, wrong.Stored = "", []manifest.Key{{Kind: "Deployment", Namespace: namespace, Name: question.Stored[0].Name}}
	add(s.Explain(ctx, wrong))
	if !question.Redact {
		add(s.Schedule(ctx, question))
		add(s.Capacity(ctx, question))
	}
	return all.String()
}

// withPodStored puts the first pod of a question in the inventory.
func withPodStored(q *inquiry) (*engine.Snapshot, manifest.Key) {
	s, err := q.Snapshot().Restore([]manifest.Record{manifest.Encode(q.Question(q.pods[0]).Objects[0])})
	q.must(err)
	return s, manifest.KeyOf(q.pods[0])
}

var secretName = regexp.MustCompile(`secret\d+`)

func TestAConfinedCallerHearsOfNoOtherNamespace(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	secret := func() string { return fmt.Sprint("secret", random.Uint64()) }
	eachInquiry(t, engine.Detail{}, func(q *inquiry) {
		plain, key := withPodStored(q)
		var records []manifest.Record
		for record := range plain.Records() {
			object, err := record.Decode()
			q.must(err)
			if namespace := object.GetNamespace(); namespace != "" && namespace != key.Namespace {
				object.SetName(secret())
				for i := range object.GetOwnerReferences() {
					object.GetOwnerReferences()[i].Name = secret()
				}
			}
			if volume, ok := object.(*corev1.PersistentVolume); ok && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Namespace != key.Namespace {
				volume.Spec.ClaimRef.Name = secret()
			}
			records = append(records, manifest.Encode(object))
		}
		s, err := new(engine.Snapshot).Restore(records)
		q.must(err)
		question := engine.Question{Stored: []manifest.Key{key}}
		if secretName.MatchString(askAll(q, s, question)) {
			q.seen["something to hide"]++
		}
		question.ConfinedTo = []string{key.Namespace}
		if found := secretName.FindString(askAll(q, s, question)); found != "" {
			q.failf("%s is in:\n%s", found, askAll(q, s, question))
		}
	}, "something to hide", "error")
}

// An export gives every name and label words of its own, without vowels. It numbers
// nodes as a redacted answer does, so those are renamed again.
var (
	exportedWord = regexp.MustCompile(`\b([bcdfghjklmnpqrstvwxz]{3}|secret\d+)\b`)
	exportedNode = regexp.MustCompile(`"node-(\d+)"`)
)

func TestARedactedAnswerHasNoName(t *testing.T) {
	eachInquiry(t, engine.Detail{}, func(q *inquiry) {
		plain, key := withPodStored(q)
		place := slices.IndexFunc(slices.Collect(plain.List("", "", manifest.Key{})), func(r manifest.Record) bool { return r.Key == key })
		var records []manifest.Record
		private := map[string]bool{}
		for record, err := range plain.Export(true) {
			q.must(err)
			text, err := record.JSON()
			q.must(err)
			text = exportedNode.ReplaceAll(text, []byte(`"secret$1"`))
			renamed, err := manifest.Read(manifest.Source{Data: text}, new(manifest.Report), func(o manifest.Object) (manifest.Record, error) { return manifest.Encode(o), nil })
			q.must(err)
			records = append(records, renamed...)
			for _, word := range exportedWord.FindAllString(string(text), -1) {
				private[word] = true
			}
		}
		s, err := new(engine.Snapshot).Restore(records)
		q.must(err)
		leak := func(text string) string {
			words := exportedWord.FindAllString(text, -1)
			return cmp.Or(slices.DeleteFunc(words, func(word string) bool { return !private[word] })...)
		}
		question := engine.Question{Stored: []manifest.Key{records[place].Key}}
		if leak(askAll(q, s, question)) != "" {
			q.seen["something to hide"]++
		}
		question.Redact = true
		if text := askAll(q, s, question); leak(text) != "" {
			q.failf("%s is in:\n%s", leak(text), text)
		}
	}, "something to hide", "error")
}
