package server_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/util/wait"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func TestStandingAnswersAndConcealedGatesKeepToANamespace(t *testing.T) {
	s := startGuardedWith(t, server.Config{StandingCPU: 1})
	conn := dialGRPC(t, s)
	applied, err := overGRPC(t, s).Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: changes(put(
		node("repels", 2),
		podIn("zebra", "zebra-shy", 0, "nodeName: repels,"+avoiding("{key: app, operator: In, values: [shop]}")),
		podIn("zebra", "zebra-waits", 3, ""), podIn("shop", "waits", 1, ""),
	))})
	must(t, err)
	ask := func(token string, request *berthv1.StandingRequest) (*berthv1.StandingResponse, error) {
		return berthv1.NewStandingServiceClient(conn).Standing(as(t, token), request)
	}
	// concerns gives each topic's total, and the subjects that are listed.
	concerns := func(r *berthv1.StandingResponse) (lines []string) {
		for _, a := range r.Answers {
			line := fmt.Sprint(strings.TrimPrefix(a.Topic.String(), "TOPIC_"), " ", a.Total)
			for _, c := range a.Concerns {
				line += " " + c.Subject.Name
			}
			lines = append(lines, line)
		}
		return lines
	}
	var all *berthv1.StandingResponse
	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (_ bool, err error) {
		all, err = ask("reader", &berthv1.StandingRequest{Limit: 1})
		return !slices.ContainsFunc(all.GetAnswers(), func(a *berthv1.StandingAnswer) bool { return a.Revision != applied.Revision }), err
	}))
	equal(t, "all", concerns(all), []string{"PENDING 2 waits", "UNCREATED 0", "ZONE_LOSS 0", "NODE_LOSS 1 zebra-shy", "DRAIN 1 repels", "RESTART 0", "SCALE_UP 0"})
	equal(t, "the command", all.Answers[0].Concerns[0].Command, []string{"berth", "explain", "pod/waits", "-n", "shop"})

	own, err := ask("developer", &berthv1.StandingRequest{Namespace: "shop"})
	must(t, err)
	equal(t, "one namespace's", concerns(own), []string{"PENDING 1 waits", "UNCREATED 0", "ZONE_LOSS 0", "NODE_LOSS 0", "RESTART 0", "SCALE_UP 0"})
	if strings.Contains(own.String(), planted) {
		t.Errorf("the developer sees %v", own)
	}
	for _, namespace := range []string{"", "zebra"} {
		refused(t, errorOf(ask("developer", &berthv1.StandingRequest{Namespace: namespace})), codes.PermissionDenied)
	}

	gate := berthv1.NewGateServiceClient(conn)
	for _, conceal := range []bool{false, true} {
		answer, err := gate.Gate(as(t, "asker"), &berthv1.GateRequest{Manifests: []*berthv1.Manifest{text(podIn("shop", "p", 1, ""))}, Conceal: conceal})
		must(t, err)
		equal(t, "whether the gate names another namespace", strings.Contains(answer.String(), planted), !conceal)
	}
	foreign := &berthv1.Scale{Workload: &berthv1.ObjectRef{Kind: "deployments.apps", Namespace: "zebra", Name: "any"}, Replicas: 2}
	refused(t, errorOf(gate.Gate(as(t, "developer"), &berthv1.GateRequest{Scales: []*berthv1.Scale{foreign}})), codes.PermissionDenied)
	refused(t, errorOf(gate.Gate(as(t, "asker"), &berthv1.GateRequest{Manifests: []*berthv1.Manifest{text(node("n", 1))}, Conceal: true})), codes.InvalidArgument, "concealed")
}

func TestAServerWithoutStandingAnswersSaysSo(t *testing.T) {
	_, err := berthv1.NewStandingServiceClient(dialGRPC(t, start(t, ""))).Standing(t.Context(), &berthv1.StandingRequest{})
	refused(t, err, codes.FailedPrecondition, "--standing-cpu")
}
