package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/berthproject/berth/clients/internal/secrets"
	"github.com/berthproject/berth/clients/internal/secrets/secretstest"
)

// TestEveryFlagReachesItsRequest runs each command with and without each of its flags.
// What it asks of its surroundings must differ, unless the flag is in clientFlags or
// its help says that it has no effect. A new flag or command is tried by itself, and
// needs a line in the tables below only if the test says so.
func TestEveryFlagReachesItsRequest(t *testing.T) {
	server := newRecorder(t)
	t.Setenv("BERTH_SERVER", server.address)
	t.Setenv("BERTH_TOKEN", "")
	enterFolderOfFiles(t)

	var try func(*cobra.Command)
	try = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), "berth ")
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			t.Run(name+" --"+flag.Name, func(t *testing.T) {
				trial := trial{t, server, name, flag}
				if test := lookUp(clientFlags, trial); test != nil {
					test(trial)
				} else {
					trial.compareRequests()
				}
			})
		})
		for _, sub := range cmd.Commands() {
			try(sub)
		}
	}
	try(newRoot())
}

// arguments are the least with which a command runs.
var arguments = map[string]string{
	"apply":                "-f a.yaml",
	"backup":               "saved",
	"blame":                "pod/a",
	"can-i":                "get pods --as a",
	"can-reach":            "pod/a pod/b --port 80",
	"capacity":             "pod/a",
	"delete":               "pod/a",
	"diff":                 "1",
	"explain":              "pod/a",
	"gate":                 "-f a.yaml",
	"upgrade":              "--nodes pool=a",
	"replay":               "pod/a",
	"reservations release": "a",
	"reservations renew":   "a",
	"restore":              "a.yaml --data-dir a",
	"rollout":              "pod/a",
	"schedule":             "pod/a",
	"serve":                "--data-dir a --grpc-addr 127.0.0.1:0 --http-addr 127.0.0.1:0",
	"whatif":               "--drain a",
	"who-can":              "get pods",
}

// values has a value for each placeholder in the flags' help that "3" does not suit.
var values = map[string]string{
	"1.N": "1.35", "AGE": "3h", "DURATION": "3h", "TIME": "2026-03-01",
	"FILE": "b.yaml", "PATH": "b.yaml", "[N:]PATH": "b.yaml",
	"EDITS@NODES": "a=b@c", "KIND/NAME": "pod/b", "KIND/NAME=N": "job/b=3", "NAMESPACE/POD=QUANTITY": "a/b=3",
}

// setting is what a flag needs around it to have an effect.
type setting struct {
	both  string // more arguments, with the flag and without
	given string // in place of the flag and its usual value
	alone bool   // the flag takes the place of the command's arguments
}

const (
	withAccessControl = "--context a --auth-tokens a.yaml --auth-policy a.yaml"
	withEtcd          = "--etcd-endpoints a"
)

// settings and clientFlags are keyed by "COMMAND --FLAG", or by "--FLAG" for any command.
var settings = map[string]setting{
	"--dry-run":                  {both: "--context a", given: "--dry-run=server"},
	"audit --fail-on":            {given: "--fail-on high"},
	"audit --standalone":         {both: "-f a.yaml"},
	"consolidate --namespace":    {both: "--delete pod/a"},
	"upgrade --namespace":        {both: "--delete pod/a"},
	"explain --pending":          {alone: true},
	"export --namespace":         {both: "--delete pod/a"},
	"get --all-namespaces":       {both: "--context a"},
	"provision --namespace":      {both: "pod/a"},
	"provision --replicas":       {both: "pod/a"},
	"resilience --namespace":     {both: "--delete pod/a"},
	"schedule --reservation-id":  {both: "--reserve"},
	"schedule --ttl":             {both: "--reserve"},
	"serve --auth-access-review": {both: withAccessControl},
	"serve --publish-events":     {both: "--context a"},
	"serve --auth-audience":      {both: withAccessControl},
	"serve --auth-client-ca":     {both: withAccessControl + " --tls-cert tls.crt --tls-key tls.key", given: "--auth-client-ca tls.crt"},
	"serve --auth-policy":        {both: withAccessControl},
	"serve --auth-token-review":  {both: withAccessControl},
	"serve --auth-tokens":        {both: withAccessControl},
	"serve --etcd-ca":            {both: withEtcd, given: "--etcd-ca tls.crt"},
	"serve --etcd-cert":          {both: withEtcd, given: "--etcd-cert tls.crt --etcd-key tls.key"},
	"serve --etcd-key":           {both: withEtcd, given: "--etcd-cert tls.crt --etcd-key tls.key"},
	"serve --etcd-user":          {both: withEtcd, given: "--etcd-user u --etcd-password-file tls.key"},
	"serve --etcd-password-file": {both: withEtcd, given: "--etcd-user u --etcd-password-file tls.key"},
	"serve --memory-budget":      {given: "--memory-budget 123Mi"},
	"serve --etcd-prefix":        {both: withEtcd},
	"serve --tls-cert":           {given: "--tls-cert tls.crt --tls-key tls.key"},
	"serve --tls-key":            {given: "--tls-cert tls.crt --tls-key tls.key"},
	"whatif --namespace":         {both: "--delete pod/a"},
	"whatif --usage":             {both: "--memory-pressure a"},
}

// clientFlags rightly change no request. Each has a test of what it does instead.
var clientFlags = map[string]func(trial){
	"--output":          changesWhatIsPrinted,
	"--strict":          changesTheExitStatus,
	"gate --strict":     changesNoExitStatus,
	"upgrade --strict":  changesNoExitStatus,
	"--kinds":           definesKinds,
	"--server":          choosesTheServer,
	"--server-tls":      refusesPlaintext,
	"--server-ca":       completesMutualTLS,
	"--client-cert":     completesMutualTLS,
	"--client-key":      completesMutualTLS,
	"--insecure":        letsATokenGoInTheClear,
	"serve --insecure":  allowsAnyAddress,
	"serve --grpc-addr": takesThePort,
	"serve --http-addr": takesThePort,
}

// The gate is always strict.
func changesNoExitStatus(t trial) {
	for _, flag := range []string{"", "--strict"} {
		if got := t.server.run(t.T, strings.Fields("gate -f a.yaml "+flag)...); got.status != 3 {
			t.Errorf("with %q, an unknown gives %+v", flag, got)
		}
	}
}

// The recorder's program defines none, so the flag must be refused and not passed over.
func definesKinds(t trial) {
	got := t.server.run(t.T, strings.Fields(t.command+" "+arguments[t.command]+" --kinds a.yaml")...)
	if got.status != 2 || !strings.Contains(got.stderr, "--kinds") {
		t.Errorf("got %+v", got)
	}
}

// trial is the test of one flag of one command.
type trial struct {
	*testing.T
	server  *recorder
	command string
	flag    *pflag.Flag
}

func lookUp[T any](table map[string]T, t trial) T {
	if entry, ok := table[t.command+" --"+t.flag.Name]; ok {
		return entry
	}
	return table["--"+t.flag.Name]
}

func (t trial) compareRequests() {
	setting := lookUp(settings, t)
	given := cmp.Or(setting.given, t.usualFlag())
	without, again := t.succeed(setting.both), t.succeed(setting.both)
	if without.asked != again.asked {
		t.Fatalf("the request varies by itself:\n%s%s", without.asked, again.asked)
	}
	var with outcome
	if setting.alone {
		with = t.answered(t.server.run(t.T, strings.Fields(t.command+" "+given)...))
	} else {
		with = t.succeed(setting.both, given)
	}
	idle := strings.Contains(t.flag.Usage, "has no effect")
	if idle && with != without {
		t.Errorf("its help says that it has no effect, but:\n%+v\n%+v", without, with)
	}
	if !idle && with.asked == without.asked {
		t.Errorf("with %s or without, it asks:\n%s", given, with.asked)
	}
}

// usualFlag returns the flag with a value that is not its default.
func (t trial) usualFlag() string {
	if t.flag.Value.Type() == "bool" {
		return "--" + t.flag.Name + "=" + map[string]string{"false": "true", "true": "false"}[t.flag.DefValue]
	}
	placeholder, _ := pflag.UnquoteUsage(t.flag)
	return "--" + t.flag.Name + "=" + cmp.Or(values[placeholder], "3")
}

func (t trial) run(more ...string) outcome {
	line := slices.Concat([]string{t.command, arguments[t.command]}, more)
	return t.server.run(t.T, strings.Fields(strings.Join(line, " "))...)
}

func (t trial) succeed(more ...string) outcome { return t.answered(t.run(more...)) }

func (t trial) answered(o outcome) outcome {
	if o.status == 2 {
		t.Fatalf("it may need a line in arguments, values or settings: %s", o.stderr)
	}
	return o
}

func (t trial) fail(message string, more ...string) {
	o := t.run(more...)
	if o.status != 2 || !strings.Contains(o.stderr, message) {
		t.Errorf("with %q, want an error with %q, got %+v", more, message, o)
	}
}

func changesWhatIsPrinted(t trial) {
	usual, asJSON := t.succeed(), t.succeed("-o json")
	if strings.HasPrefix(usual.stdout, "{") || !strings.HasPrefix(asJSON.stdout, "{") {
		t.Errorf("it prints %q, and with -o json %q", usual.stdout, asJSON.stdout)
	}
}

func changesTheExitStatus(t trial) {
	if lenient, strict := t.succeed(), t.succeed("--strict"); lenient.status != 0 || strict.status != 3 {
		t.Errorf("an unknown gives %d, and with --strict %d", lenient.status, strict.status)
	}
}

func choosesTheServer(t trial) {
	other := newRecorder(t.T)
	askedOfUsual := t.succeed("--server", other.address).asked
	if askedOfUsual != "" || other.take() == "" {
		t.Error("it does not ask that server alone")
	}
}

func refusesPlaintext(t trial) { t.fail("handshake", "--server-tls") }

// completesMutualTLS reaches a server that takes all three of the flags to reach.
func completesMutualTLS(t trial) {
	config, err := secrets.ServerTLS("tls.crt", "tls.key", "tls.crt", slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	config, err = config.GetConfigForClient(nil)
	if err != nil {
		t.Fatal(err)
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	secure := newRecorder(t.T, grpc.Creds(credentials.NewTLS(config)))
	t.succeed("--server", secure.address, "--server-ca tls.crt --client-cert tls.crt --client-key tls.key")
	if secure.take() == "" {
		t.Error("it does not ask that server")
	}
}

func letsATokenGoInTheClear(t trial) {
	// Written so, the recorder's address is not known for a loopback one.
	server := "--token-file a.yaml --server passthrough:///" + t.server.address
	t.fail("without TLS", server)
	t.succeed(server, "--insecure")
}

func allowsAnyAddress(t trial) {
	t.server = &recorder{openErr: errors.New("stopped before listening")}
	t.fail("not a loopback address", "--grpc-addr :0")
	t.fail("stopped before listening", "--grpc-addr :0 --insecure")
}

func takesThePort(t trial) {
	t.fail("listen tcp "+t.server.address, "--"+t.flag.Name, t.server.address) // which the recorder has
}

// enterFolderOfFiles changes to a folder with a.yaml, b.yaml, tls.crt and tls.key.
func enterFolderOfFiles(t *testing.T) {
	pair := secretstest.New(t, "test")
	t.Chdir(t.TempDir())
	err := errors.Join(os.WriteFile("a.yaml", []byte("a"), 0o600), os.WriteFile("b.yaml", []byte("b"), 0o600),
		os.Rename(pair.Cert, "tls.crt"), os.Rename(pair.Key, "tls.key"))
	if err != nil {
		t.Fatal(err)
	}
}
