package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestCanIAgreesWithTheAPIServer(t *testing.T) {
	s := newStory(t)
	g := access{rand.New(rand.NewPCG(7, 7)), []string{s.Namespace, "default", "kube-public"}}
	g.createPolicy(s)
	server := s.mirror()
	questions := make([]*berthv1.CanIRequest, 1000)
	for i := range questions {
		questions[i] = g.question()
	}

	// Aggregation, and the API server's own cache of roles, take a moment.
	allowed := 0
	s.Eventually(func() error {
		allowed = 0
		for _, question := range questions {
			got, err := server.Audit().CanI(t.Context(), question)
			s.must(err)
			if want := s.review(question); got.GetAllowed() != want {
				return fmt.Errorf("%v: the API server says %v, and Berth: %v", question, want, got)
			} else if want {
				allowed++
			}
		}
		return nil
	})
	t.Logf("both allow %d of %d", allowed, len(questions))
	if allowed < 200 || allowed > 800 {
		t.Error("the questions are too one-sided to show much")
	}
}

// review asks the API server. Only impersonation brings a user's implicit groups.
func (s story) review(question *berthv1.CanIRequest) bool {
	s.t.Helper()
	const api = "/apis/authorization.k8s.io/v1/"
	var review authorizationv1.SubjectAccessReview
	if o := question.GetOperation(); o.GetUrl() != "" {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: o.GetVerb(), Path: o.GetUrl()}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: o.GetVerb(), Group: o.GetApiGroup(), Resource: o.GetResource(), Subresource: o.GetSubresource(), Name: o.GetName(), Namespace: o.GetNamespace(),
		}
	}
	if question.GetExactGroups() {
		review.Spec.User, review.Spec.Groups = question.GetUser(), question.GetGroups()
		s.must(s.Call(http.MethodPost, api+"subjectaccessreviews", review, &review))
	} else {
		s.must(s.CallAs(question.GetUser(), question.GetGroups(), http.MethodPost, api+"selfsubjectaccessreviews", review, &review))
	}
	return review.Status.Allowed
}

// access generates roles, bindings and questions from few enough words that they meet.
type access struct {
	*rand.Rand
	namespaces []string
}

var (
	verbs        = []string{"get", "list", "patch", "delete", "create", "*"}
	subresources = []string{"log", "scale", "status"}
	resources    = []schema.GroupResource{
		{Resource: "pods"}, {Resource: "nodes"}, {Resource: "secrets"}, {Resource: "namespaces"},
		{Group: "apps", Resource: "deployments"}, {Group: "batch", Resource: "jobs"}, {Group: "example.com", Resource: "widgets"},
	}
)

func oneOf[T any](g access, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g access) some(choices ...string) []string {
	return []string{oneOf(g, choices...), oneOf(g, choices...)}[:1+g.IntN(2)]
}

func (g access) user() string {
	if g.IntN(2) == 0 {
		return fmt.Sprint("user-", g.IntN(6))
	}
	return fmt.Sprint("system:serviceaccount:", oneOf(g, g.namespaces...), ":account-", g.IntN(2))
}

func (g access) rules(clusterWide bool) (rules []rbacv1.PolicyRule) {
	for range 2 {
		if clusterWide && g.IntN(6) == 0 {
			rules = append(rules, rbacv1.PolicyRule{Verbs: g.some("get", "post", "*"), NonResourceURLs: g.some("/x", "/x/*", "/y*", "/x/z", "/a/*/b")})
			continue
		}
		r, sub := oneOf(g, resources...), oneOf(g, subresources...)
		rules = append(rules, rbacv1.PolicyRule{
			Verbs: g.some(verbs...), APIGroups: []string{oneOf(g, r.Group, r.Group, "*", "")},
			Resources:     g.some(r.Resource, r.Resource, r.Resource+"/"+sub, "*/"+sub, r.Resource+"/*", "*"),
			ResourceNames: oneOf(g, nil, nil, g.some("one", "two", "*")),
		})
	}
	return rules
}

func (g access) subject(clusterWide bool) rbacv1.Subject {
	account := rbacv1.Subject{Kind: "ServiceAccount", Name: fmt.Sprint("account-", g.IntN(2))}
	if clusterWide || g.IntN(2) == 0 {
		account.Namespace = oneOf(g, g.namespaces...)
	}
	group := oneOf(g, "group-0", "group-1", "group-2", "system:serviceaccounts", "system:serviceaccounts:"+g.namespaces[0])
	return oneOf(g, account, rbacv1.Subject{Kind: "User", Name: g.user()}, rbacv1.Subject{Kind: "Group", Name: group})
}

// createPolicy removes it again when the test ends.
func (g access) createPolicy(s story) {
	collections := map[string]bool{}
	s.t.Cleanup(func() {
		for path := range collections {
			s.must(s.Call(http.MethodDelete, path+"?labelSelector=tier", nil, nil))
		}
	})
	create := func(collection string, object any) {
		path := "/apis/rbac.authorization.k8s.io/v1/" + collection
		collections[path] = true
		s.must(s.Call(http.MethodPost, path, object, nil))
	}
	meta := func(tier string, name ...any) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: fmt.Sprint(name...), Labels: map[string]string{"tier": tier}}
	}
	clusterRoles := []string{"view", "edit", "missing", "gathers-a", "gathers-b"}
	for i := range 12 {
		role := rbacv1.ClusterRole{ObjectMeta: meta(oneOf(g, "a", "b", "none"), "generated:", i), Rules: g.rules(true)}
		create("clusterroles", role)
		clusterRoles = append(clusterRoles, role.Name)
	}
	for tier, own := range map[string]string{"a": "b", "b": "none"} { // one gathers the other
		selectors := []metav1.LabelSelector{{MatchLabels: map[string]string{"tier": tier}}}
		create("clusterroles", rbacv1.ClusterRole{ObjectMeta: meta(own, "gathers-", tier), AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: selectors}})
	}
	for _, namespace := range g.namespaces {
		for i := range 3 {
			create("namespaces/"+namespace+"/roles", rbacv1.Role{ObjectMeta: meta("none", "generated:", i), Rules: g.rules(false)})
		}
		for i := range 10 {
			role := oneOf(g, rbacv1.RoleRef{Kind: "Role", Name: fmt.Sprint("generated:", g.IntN(4))}, rbacv1.RoleRef{Kind: "ClusterRole", Name: oneOf(g, clusterRoles...)})
			create("namespaces/"+namespace+"/rolebindings",
				rbacv1.RoleBinding{ObjectMeta: meta("none", "generated:", i), RoleRef: role, Subjects: []rbacv1.Subject{g.subject(false), g.subject(false)}})
		}
	}
	for _, role := range clusterRoles {
		create("clusterrolebindings", rbacv1.ClusterRoleBinding{
			ObjectMeta: meta("none", "generated:", role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{g.subject(true)},
		})
	}
}

func (g access) question() *berthv1.CanIRequest {
	r, namespace := oneOf(g, resources...), oneOf(g, "", oneOf(g, g.namespaces...), oneOf(g, g.namespaces...))
	q := &berthv1.CanIRequest{
		User: g.user(), Groups: oneOf(g, nil, g.some("group-0", "group-1", "group-2")), ExactGroups: g.IntN(2) == 0,
		Operation: &berthv1.AccessOperation{
			Verb: oneOf(g, verbs...), ApiGroup: &r.Group, Resource: r.Resource, Subresource: oneOf(g, "", oneOf(g, subresources...)),
			Name: oneOf(g, "", "", "one", "two"), Namespace: namespace, AllNamespaces: namespace == "",
		},
	}
	switch g.IntN(20) {
	case 0:
		q.User = oneOf(g, "system:kube-scheduler", "system:serviceaccount:kube-system:node-controller")
	case 1:
		q.Groups = []string{oneOf(g, "system:masters", "system:monitoring")}
	case 2:
		q.Operation.Resource = "*"
	case 3, 4:
		q.Operation = &berthv1.AccessOperation{Verb: oneOf(g, "get", "post"), Url: oneOf(g, "/x", "/x/", "/x/z", "/yy", "/a/q/b", "/healthz", "/api/v1", "/metrics")}
	}
	return q
}
