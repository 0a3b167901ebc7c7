package transport

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		fmt.Sprintf("| One request message | %d MiB |", maxMessageBytes>>20),
		fmt.Sprintf("other calls %.0f seconds", drainTime.Seconds()),
		fmt.Sprintf("reads nothing for %.0f seconds, or stops sending for %.0f minutes", UsualPatience.Send.Seconds(), UsualPatience.Receive.Minutes()),
		fmt.Sprintf("after %.0f seconds of silence, and closed if it gives no answer in %.0f", pingAfter.Seconds(), pingTimeout.Seconds()),
	} {
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/limits.md lacks %q", want)
		}
	}
}
