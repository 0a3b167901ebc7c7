package manifest

import (
	"strings"
	"testing"
)

func TestKindsAreReadAsPeopleSaveThem(t *testing.T) {
	const row = "- apiVersion: saved.example/v1\n  kind: KIND\n  names: [PLURAL]\n"
	for kind, text := range map[string]string{
		"Windows":   "\uFEFF" + strings.ReplaceAll(row, "\n", "\r\n"),
		"Commented": "# ours\n---\n---\n" + row + "# the end\n---\n",
		"Reordered": "- names: [PLURAL]\n  kind: KIND\n  apiVersion: saved.example/v1",
	} {
		text = strings.NewReplacer("KIND", kind, "PLURAL", strings.ToLower(kind)+"s").Replace(text)
		if err := DefineKinds(Source{Data: []byte(text)}); err != nil {
			t.Fatal(err)
		}
		source := Source{Data: []byte("{apiVersion: saved.example/v1, kind: " + kind + ", metadata: {name: a}}")}
		if all, err := Read(source, new(Report), func(o Object) (Object, error) { return o, nil }); len(all) != 1 {
			t.Errorf("%s: got %v, %v", kind, all, err)
		}
	}
}
