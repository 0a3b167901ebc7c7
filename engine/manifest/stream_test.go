package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// watched is a stream that knows how far it has been read.
type watched struct {
	io.Reader
	read int
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.read += n
	return n, err
}

func TestAStreamReadsAsTheWholeFileDoes(t *testing.T) {
	defer func(usual int) { windowBytes = usual }(windowBytes)
	many := func(format, separator string) string {
		var parts []string
		for i := range 40 {
			parts = append(parts, fmt.Sprintf(format, i))
		}
		return strings.Join(parts, separator)
	}
	const jsonPod, yamlItem = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "p%d-"}, "odd": "],"}`, "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: p%d\n"
	jsonItems, yamlItems, documents := many(jsonPod, ",\n"), many(yamlItem, ""), many("kind: Pod\napiVersion: v1\nmetadata: {name: p%d}\n", "---\n")
	list := `{"apiVersion": "v1",` + "\n" + `"items": [` + "\n" + jsonItems + `], "kind": "List"}`
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(list), "", "  "); err != nil {
		t.Fatal(err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text    string
		streams bool
	}{
		"kubectl's JSON":         {indented.String(), true},
		"on one line":            {strings.ReplaceAll(list, "\n", ""), true},
		"UTF-16":                 {utf16, true},
		"an array":               {"[" + jsonItems + "]", true},
		"values in a row":        {many(jsonPod, "\n"), true},
		"lists in a row":         {list + "\n" + list + "\n---\n" + list, true},
		"a typed list":           {`{"kind": "PodList", "apiVersion": "v1", "items": [` + many(`{"metadata": {"name": "p%d"}}`, ",") + `]}`, true},
		"its kind last":          {`{"apiVersion": "v1", "items": [` + many(`{"metadata": {"name": "p%d"}}`, ",") + `], "kind": "PodList"}`, false},
		"its apiVersion last":    {`{"kind": "PodList", "items": [` + many(`{"metadata": {"name": "p%d"}}`, ",") + `], "apiVersion": "v1"}`, false},
		"and in YAML":            {"kind: PodList\nitems:\n" + many("- metadata:\n    name: p%d\n", "") + "apiVersion: v1\n", false},
		"kubectl's YAML":         {"apiVersion: v1\nitems:\n" + yamlItems + "kind: List\nmetadata: {}\n", true},
		"with CRLF and a marker": {strings.ReplaceAll("---\napiVersion: v1\nkind: List\nitems:\n"+yamlItems+"---\n"+documents, "\n", "\r\n"), true},
		"a typed list, in YAML":  {"apiVersion: v1\nitems:\n" + many("- metadata:\n    name: p%d\n", "") + "kind: PodList\n", false},
		"an anchor":              {"kind: List\nitems:\n- &pod {apiVersion: v1, kind: Pod, metadata: {name: a}}\n" + yamlItems + "- *pod\n", false},
		"documents":              {documents, true},
		"a dump with logs":       {`{"items": []}` + logsStart + "a ====\n---\n" + documents + "==== END logs for a ====\n" + list, false},
		"a bad value late":       {"[" + jsonItems + ",\n" + `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": 3}}]`, true},
		"bad JSON late":          {"[" + jsonItems + ",\n{,},\n" + jsonItems + "]", true},
		"cut short":              {"[" + jsonItems, true},
		"bad YAML late":          {documents + "---\nkind: [\n---\n" + documents, true},
		"empty":                  {"", false},
	} {
		t.Run(name, func(t *testing.T) {
			var stream *watched
			readByFirst := 0
			read := func(source Source) string {
				var report Report
				all, err := ReadPlaced(source, &report, func(object Object, place Place) (string, error) { return fmt.Sprint(KeyOf(object), place.Line), nil })
				return fmt.Sprint(all, err, report.Warnings())
			}
			want := read(Source{Data: []byte(c.text)})
			for windowBytes = 400; windowBytes < 560; windowBytes += 7 {
				stream = &watched{Reader: strings.NewReader(c.text)}
				if got := read(Source{Rest: stream}); got != want {
					t.Fatalf("in windows of %d bytes:\n%s\nwant\n%s", windowBytes, got, want)
				}
			}
			stream = &watched{Reader: strings.NewReader(c.text)}
			_, _ = eachWindow(&Source{Rest: stream}, func([]piece) error { readByFirst = stream.read; return io.EOF })
			if streams := readByFirst < len(c.text); streams != c.streams && name != "UTF-16" { // its decoder reads ahead
				t.Errorf("the first objects came after %d of %d bytes", readByFirst, len(c.text))
			}
		})
	}
}

func TestAnExportThatIsCutShortIsRefused(t *testing.T) {
	source := Source{Data: []byte("apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n  metadata:\n    name: a\n")}
	if _, err := Read(source, new(Report), func(o Object) (Object, error) { return o, nil }); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenStreamIsAnError(t *testing.T) {
	broken := fmt.Errorf("the line is down: %w", io.EOF)
	source := Source{Data: []byte("{kind: Node, apiVersion: v1, metadata: {name: a}}\n"), Rest: iotest.ErrReader(broken)}
	if all, err := Read(source, new(Report), func(o Object) (Object, error) { return o, nil }); !errors.Is(err, broken) || !reflect.ValueOf(all).IsNil() {
		t.Errorf("got %v, %v", all, err)
	}
}
