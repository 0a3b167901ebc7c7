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

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	files := secretstest.New(t, "saved")
	for _, path := range []string{files.Cert, files.Key} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(string(text)+"# renewed in May\n", "\n", "\r\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := secrets.Authorities(files.Cert); err != nil {
		t.Error(err)
	}
	if pair, err := secrets.KeyPair(files.Cert, files.Key); err != nil || pair.Leaf.Subject.CommonName != "saved" {
		t.Errorf("got %v, %v", pair, err)
	}
}
