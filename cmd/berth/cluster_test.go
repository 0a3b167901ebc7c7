package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/berthproject/berth/engine/manifest"
)

// cluster starts an API server whose objects never change, and sets $CLUSTER to its
// address. It lists RESOURCE from the JSON items in api/RESOURCE, and forbids those
// that are its arguments.
func cluster(ts *testscript.TestScript, _ bool, forbidden []string) {
	folder, mux := ts.MkAbs("api"), http.NewServeMux()
	for _, kind := range manifest.Kinds() {
		resource, root := kind.Resource(), "/apis"
		if resource.Group == "" {
			root = "/api"
		}
		mux.HandleFunc("GET "+path.Join(root, resource.Group, resource.Version, resource.Resource), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch {
			case slices.Contains(forbidden, resource.Resource):
				w.WriteHeader(http.StatusForbidden)
			case r.FormValue("watch") != "":
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			default:
				items, _ := os.ReadFile(path.Join(folder, resource.Resource)) // most have none
				fmt.Fprintf(w, `{"apiVersion": %q, "kind": "%sList", "items": [%s]}`, resource.GroupVersion(), kind.Name(), items)
			}
		})
	}
	// Discovery tells a kind that is forbidden from one that the cluster does not have.
	mux.HandleFunc("GET /apis/{group}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "APIGroup", "versions": [{"version": "v1"}]}`)
	})
	mux.HandleFunc("GET /apis/{group}/v1", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "APIResourceList", "resources": [{"name": "%s"}]}`, strings.Join(forbidden, `"}, {"name": "`))
	})
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"gitVersion": "v1.36.2"}`) })
	server := httptest.NewServer(mux)
	ts.Defer(server.Close)
	ts.Check(os.WriteFile(ts.MkAbs("kubeconfig"), fmt.Appendf(nil, `{current-context: shop, clusters: [{name: c, cluster: {server: %q}}],
  contexts: [{name: shop, context: {cluster: c, namespace: shop}}, {name: bare, context: {cluster: c}}]}`, server.URL), 0o600))
	ts.Setenv("CLUSTER", server.URL)
}

// ready waits on the server's health until it has read its cluster.
func ready(ts *testscript.TestScript, _ bool, _ []string) {
	conn, err := grpc.NewClient(ts.Getenv("SERVER"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	ts.Check(err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	health, err := healthv1.NewHealthClient(conn).Watch(ctx, &healthv1.HealthCheckRequest{})
	for response := new(healthv1.HealthCheckResponse); err == nil && response.GetStatus() != healthv1.HealthCheckResponse_SERVING; {
		response, err = health.Recv()
	}
	ts.Check(err)
}
