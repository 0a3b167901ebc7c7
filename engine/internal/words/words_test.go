package words_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// shouting names every word in capitals, after its sort.
type shouting struct{}

func (shouting) Knows(string) bool        { return true }
func (shouting) Name(w words.Word) string { return string(w.Sort) + ":" + strings.ToUpper(w.Text) }

func TestEachReaderGetsTheirOwnWords(t *testing.T) {
	theirs := manifest.Key{Kind: "Deployment", Namespace: "bank", Name: "vault"}
	for _, c := range []struct {
		text                     words.Text
		plain, confined, shouted string
	}{
		{words.Say("100%% of %d", 3), "100% of 3", "100% of 3", "100% of 3"},
		{words.Say("%s", "untyped"), "untyped", "(hidden)", ":UNTYPED"},
		{words.Say("%s", corev1.ResourceName("untyped")), "untyped", "(hidden)", ":UNTYPED"},
		{words.Say("%q", words.Name("%s")), `"%s"`, `"%s"`, `"name:%S"`},
		{words.Say("%s", theirs), "Deployment/bank/vault", "(hidden)", "kind:DEPLOYMENT/namespace:BANK/name:VAULT"},
		{words.List(words.Each([]string{"shop/a", "bank/b"}, words.Pod)), "shop/a and bank/b", "shop/a and (hidden)", "namespace:SHOP/pod:A and namespace:BANK/pod:B"},
		{words.Label(corev1.LabelHostname, "a"), "kubernetes.io/hostname=a", "kubernetes.io/hostname=a", "label:KUBERNETES.IO/HOSTNAME=node:A"},
		{words.Field("c[0].requests[a/b]"), "c[0].requests[a/b]", "c[0].requests[a/b]", "c[0].requests[resource:A/B]"},
		{words.Field("spec.volumes[7]"), "spec.volumes[7]", "spec.volumes[7]", "spec.volumes[name:7]"},
		{words.Of(words.Errorf("%s: %w", words.Node("a"), errors.New("foreign"))), "a: foreign", "a: (hidden)", "node:A: :FOREIGN"},
		{words.Of(limit.Errorf("over %d", 5)), "over 5", "over 5", "over 5"},
	} {
		got := [...]string{c.text.String(), c.text.For(words.Confined{"shop"}), c.text.For(shouting{})}
		if want := [...]string{c.plain, c.confined, c.shouted}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWrappingDoesNotMakeAFaultTheCallers(t *testing.T) {
	if err := words.Errorf("a: %w", words.Errorf("b")); !errors.Is(err, words.ErrInvalid) {
		t.Errorf("%v is the caller's", err)
	}
	if err := words.Errorf("a: %w", io.ErrUnexpectedEOF); errors.Is(err, words.ErrInvalid) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v is not the caller's", err)
	}
}
