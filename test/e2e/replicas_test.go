package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

func (s story) replicas(etcd *plane.Etcd, count int, flags ...string) (group []*plane.Server) {
	s.t.Helper()
	for range count {
		group = append(group, s.Serve(append([]string{"--etcd-endpoints", etcd.Address}, flags...)...))
	}
	return group
}

// marking writes the one node of a group, which has three CPUs, with a label.
func (s story) marking(mark string) *berthv1.ApplyRequest {
	node := `{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {mark: "%s"}}, status: {allocatable: {cpu: 3, pods: 110}}}`
	return &berthv1.ApplyRequest{Changes: []*berthv1.Change{{Change: &berthv1.Change_Put{Put: s.manifest(fmt.Sprintf(node, mark))}}}}
}

// mark waits for a replica that is stale.
func (s story) mark(client *berth.Client, mark string) (revision uint64) {
	s.t.Helper()
	s.Eventually(func() error {
		response, err := client.Inventory().Apply(s.t.Context(), s.marking(mark))
		revision = response.GetRevision()
		return err
	})
	return revision
}

// expectMark reads a revision, or for zero the latest. Only UNAVAILABLE gets another try.
func (s story) expectMark(client *berth.Client, revision uint64, mark string, options ...grpc.CallOption) {
	s.t.Helper()
	s.Eventually(func() error {
		got, err := client.Inventory().Get(s.t.Context(), &berthv1.GetRequest{Ref: &berthv1.ObjectRef{Kind: "Node", Name: "n1"}, Revision: revision}, options...)
		if status.Code(err) != codes.Unavailable && !strings.Contains(got.GetObject().GetJson(), `"mark":"`+mark+`"`) {
			s.t.Fatalf("read %v, %v; want the mark %q", got, err, mark)
		}
		return err
	})
}

func (s story) awaitStale(replica *plane.Server, stale bool) {
	s.t.Helper()
	s.Eventually(func() error {
		if got := s.status(replica).GetReplica(); got.GetState().GetStale() != stale {
			return fmt.Errorf("want stale to be %v: %v", stale, got)
		}
		return nil
	})
}

func TestAClientReadsItsOwnWritesOnAnyReplica(t *testing.T) {
	s := newStory(t)
	var all resolver.State
	for _, replica := range s.replicas(s.Etcd("", ""), 3) {
		all.Addresses = append(all.Addresses, resolver.Address{Addr: replica.GRPC})
	}
	group := manual.NewBuilderWithScheme("group")
	group.InitialState(all)
	client := s.Dial("group:///", berth.WithGRPCOptions(grpc.WithResolvers(group), grpc.WithDefaultServiceConfig(`{"loadBalancingPolicy": "round_robin"}`)))

	readers := map[string]bool{}
	for i := 0; i < 100 || len(readers) < 3; i++ {
		var reader peer.Peer
		s.mark(client, fmt.Sprint(i))
		s.expectMark(client, 0, fmt.Sprint(i), grpc.Peer(&reader))
		readers[reader.Addr.String()] = true
	}
}

func TestAReplicaWithoutEtcdAnswersAsStaleAndRefusesWrites(t *testing.T) {
	s := newStory(t)
	etcd := s.Etcd("", "")
	replica := s.replicas(etcd, 1)[0]
	revision := s.mark(replica.Client, "before")
	etcd.Kill()

	for _, when := range []string{"running", "restarted"} {
		if when == "restarted" {
			replica.Restart()
		}
		s.awaitStale(replica, true)
		question := s.reservation("web", "1")
		question.Reserve = nil
		answer, err := replica.Placement().Schedule(t.Context(), question)
		s.must(err)
		if answer.GetRevision() != revision || answer.GetDecisions()[0].GetNode() != "n1" || !answer.GetReport().GetReplica().GetStale() {
			t.Errorf("%s: want n1 at revision %d, marked stale: %v", when, revision, answer)
		}
		if out, yes := s.Berth("status", "--server", replica.GRPC); yes || !strings.Contains(out, etcd.Address) {
			t.Errorf("%s: want status to say no, and name etcd:\n%s", when, out)
		}
		_, errApply := replica.Inventory().Apply(t.Context(), s.marking("refused"))
		_, errReserve := replica.Placement().Schedule(t.Context(), s.reservation("web", "1"))
		if !refused(errApply) || !refused(errReserve) {
			t.Errorf("%s: want both writes refused: %v; %v", when, errApply, errReserve)
		}
	}

	s.must(etcd.Restart())
	s.awaitStale(replica, false)
	if next := s.mark(replica.Client, "after"); next != revision+1 {
		t.Errorf("the next write made revision %d, want %d", next, revision+1)
	}
}

// refused reports whether a write is known not to have been made.
func refused(err error) bool {
	return slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return info.GetReason() == berthv1.ErrorReason_ERROR_REASON_REPLICA_CUT_OFF.String()
	})
}

func TestReplicasReachEtcdOverMutualTLS(t *testing.T) {
	s := newStory(t)
	cert, key := s.certificate()
	etcd := s.Etcd(cert, key)
	group := s.replicas(etcd, 2, "--etcd-ca", cert, "--etcd-cert", cert, "--etcd-key", key)
	s.expectMark(group[1].Client, s.mark(group[0].Client, "private"), "private")

	stranger, _ := s.certificate()
	out, err := exec.CommandContext(t.Context(), s.Program("berth"), "serve", "--data-dir", t.TempDir(), "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
		"--etcd-endpoints", etcd.Address, "--etcd-ca", stranger, "--etcd-cert", cert, "--etcd-key", key).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "certificate signed by unknown authority") {
		t.Errorf("a replica that trusts another authority must say so, and end: %v\n%s", err, out)
	}
}

// certificate returns the files of one for 127.0.0.1, which is its own authority.
func (s story) certificate() (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, errSign := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encoded, errKey := x509.MarshalPKCS8PrivateKey(private)
	s.must(errors.Join(errSign, errKey))
	file := func(kind string, data []byte) string {
		return s.File(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	return file("CERTIFICATE", signed), file("PRIVATE KEY", encoded)
}

func TestOneReplicaMirrorsAndAnotherTakesOver(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	group := s.replicas(s.Etcd("", ""), 3, "--kubeconfig", s.Kubeconfig) // followers become ready too
	s.addNodes("n2")
	first := s.soleMirror(group)

	group[first].Kill()
	group = slices.Delete(group, first, first+1)
	s.Kubectl("delete", "node", "n1")
	s.addNodes("n3")
	brief := s.reservation("brief", "1")
	brief.Reserve.Ttl = durationpb.New(time.Second)
	s.Eventually(func() error {
		answer, err := group[0].Placement().Schedule(t.Context(), brief)
		if err == nil && answer.GetReservation() == "" {
			t.Fatalf("nothing is held: %v", answer)
		}
		return err
	})

	s.soleMirror(group)
	s.Eventually(func() error {
		found, err := group[0].Reservations().ListReservations(t.Context(), &berthv1.ListReservationsRequest{})
		if len(found.GetReservations()) > 0 {
			return fmt.Errorf("it has not expired: %v", found)
		}
		return err
	})
}

// soleMirror waits until every replica has the cluster's objects, which only the
// leader reads, and tells of the mirror what the leader does. It returns the leader.
func (s story) soleMirror(group []*plane.Server) (leader int) {
	s.t.Helper()
	var all []*berthv1.StatusResponse
	s.Eventually(func() error {
		all = nil
		for _, replica := range group {
			s.converges(replica)
			all = append(all, s.status(replica))
		}
		if leader = slices.IndexFunc(all, func(r *berthv1.StatusResponse) bool { return r.GetReplica().GetLeads() }); leader < 0 {
			return errors.New("no replica leads")
		}
		for i, r := range all {
			leads, reads := r.GetReplica().GetLeads(), r.GetMirror().GetLists() > 0
			if leads != (i == leader) || reads != leads || !r.GetReady() || !proto.Equal(r.GetMirror().GetState(), all[leader].GetMirror().GetState()) {
				return fmt.Errorf("replica %d leads, and replica %d says: %v", leader, i, r)
			}
		}
		return nil
	})
	return leader
}
