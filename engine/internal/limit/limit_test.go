package limit

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	mebibytes := func(bytes int) string { return fmt.Sprint(bytes>>20, " MiB") }
	for row, value := range map[string]any{
		"One object": mebibytes(ObjectBytes), "One YAML document": mebibytes(DocumentBytes), "What YAML aliases add": mebibytes(AliasBytes),
		"Values": ObjectValues, "Lines": DocumentValues, "Documents": Objects, "Nesting": Depth, "Lists within": ListDepth, "Digits in a quantity ": digits, "Digits in a quantity's": exponentDigits,
		"A pod's selector terms": Items, "Each of a pod's": Items,
		"Pods |": Pods, "The pods of StatefulSets": mebibytes(CopyBytes), "Changes": Changes, "Labels": Edits, "Nodes": NewNodes, "Templates": Templates,
		"Pods in one": Holds, "Reservations at once": Reservations,
	} {
		line := regexp.MustCompile(`(?m)^\|[^|]*\| ` + regexp.QuoteMeta(row) + `.*`).Find(page)
		if !strings.Contains(strings.ReplaceAll(string(line), ",", ""), fmt.Sprintf("| %v ", value)) {
			t.Errorf("the row for %q is %q, want the value %v", row, line, value)
		}
	}
}
