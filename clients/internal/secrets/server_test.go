package secrets_test

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/secrets/secretstest"
)

func TestTheLastGoodCertificateServes(t *testing.T) {
	var log bytes.Buffer
	files := secretstest.New(t, "first")
	config, err := secrets.ServerTLS(files.Cert, files.Key, files.Cert, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	serves := func(want string) {
		t.Helper()
		now, err := config.GetConfigForClient(nil)
		if err != nil || now.Certificates[0].Leaf.Subject.CommonName != want {
			t.Errorf("%s is not served: %v", want, err)
		}
	}
	files.Rotate(t, "second")
	serves("second")
	if err := os.WriteFile(files.Key, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	serves("second")
	serves("second")
	files.Rotate(t, "third")
	serves("third")
	if strings.Count(log.String(), "is broken") != 1 {
		t.Errorf("want the broken key logged once:\n%s", &log)
	}
}
