package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const operationHelp = `RESOURCE is written as for kubectl auth can-i: pods, deploy/api, or
certificates.cert-manager.io. A path such as /healthz is a non-resource URL.`

// viewFlags adds the flags that say which inventory is asked, for a question that
// no scheduler has a part in.
func (s *session) viewFlags(cmd *cobra.Command, q *question) {
	s.revisionFlag(cmd)
	s.addChangeFlags(cmd, &q.changes)
}

func operationFlags(cmd *cobra.Command, op *berthv1.AccessOperation) {
	cmd.Flags().StringVar(&op.Subresource, "subresource", "", "ask about the subresource `NAME`, such as log, exec or scale")
	cmd.Flags().BoolVarP(&op.AllNamespaces, "all-namespaces", "A", false, "ask about all namespaces at once")
	cmd.Flags().Lookup("namespace").Usage = "the namespace of the request (default \"default\")"
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return errors.New("give a verb and a resource, such as: get pods")
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

func (s *session) readOperation(op *berthv1.AccessOperation, args []string) {
	if op.Verb = args[0]; strings.HasPrefix(args[1], "/") {
		op.Url = args[1]
		return
	}
	op.Resource, op.Name, _ = strings.Cut(args[1], "/")
	op.Namespace = s.namespace
}

func (s *session) canICommand() *cobra.Command {
	var q question
	request := &berthv1.CanIRequest{Operation: &berthv1.AccessOperation{}}
	cmd := &cobra.Command{
		Use:   "can-i VERB RESOURCE --as USER",
		Short: "Say whether RBAC lets a user do something, and by which binding",
		Long: "Say whether the inventory's roles and bindings let a user do something. The exit\n" +
			"status is 1 if they do not.\n\n" + operationHelp,
		Example: `  berth can-i patch nodes --as ci --as-group deployers
  berth can-i create pods --subresource exec --as system:serviceaccount:shop:api -n shop`,
	}
	s.commonFlags(cmd)
	s.viewFlags(cmd, &q)
	operationFlags(cmd, request.GetOperation())
	cmd.Flags().StringVar(&request.User, "as", "", "the `USER`, who gets the groups that kubectl's --as brings")
	cmd.Flags().StringArrayVar(&request.Groups, "as-group", nil, "a `GROUP` of the user's; can repeat")
	cmd.MarkFlagsOneRequired("as", "as-group")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.readView(&q); err != nil {
			return err
		}
		request.View = q.view
		s.readOperation(request.GetOperation(), args)
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.CanI(cmd.Context(), request)
			if err != nil {
				return err
			}
			s.printDoubts(response)
			return cmp.Or(s.show(response, func() { s.printAccess(request.GetUser(), response) }), noIf(!response.GetAllowed()))
		})
	}
	return cmd
}

func (s *session) printAccess(user string, r *berthv1.CanIResponse) {
	s.printYesOrNo(r.GetAllowed())
	switch grant := r.GetGrant(); {
	case grant == nil:
		s.out.printf("No binding lets %s %s.\nGroups: %s\n", cmp.Or(user, "the groups"), operationText(r.GetOperation()), strings.Join(r.GetGroups(), ", "))
	case grant.GetBinding() == nil:
		s.out.printf("%s may do anything, and needs no binding.\n", objectText(grant.GetSubject()))
	default:
		s.out.printf("%s gives %s %s.\n", objectText(grant.GetBinding()), objectText(grant.GetSubject()), ruleText(grant))
	}
}

func (s *session) whoCanCommand() *cobra.Command {
	var (
		q  question
		op berthv1.AccessOperation
	)
	cmd := &cobra.Command{
		Use:   "who-can VERB RESOURCE",
		Short: "List who RBAC lets do something, and by which bindings",
		Long:  "List the users, groups and ServiceAccounts that may do something.\n\n" + operationHelp,
		Example: `  berth who-can patch nodes
  berth who-can get secrets/db-password -n shop`,
	}
	s.commonFlags(cmd)
	s.viewFlags(cmd, &q)
	operationFlags(cmd, &op)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.readView(&q); err != nil {
			return err
		}
		s.readOperation(&op, args)
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.WhoCan(cmd.Context(), &berthv1.WhoCanRequest{View: q.view, Operation: &op})
			if err != nil {
				return err
			}
			s.printDoubts(response)
			return s.show(response, func() { s.printGrants(response) })
		})
	}
	return cmd
}

func (s *session) printGrants(r *berthv1.WhoCanResponse) {
	var rows [][]styled
	for _, grant := range r.GetGrants() {
		row := []styled{plain(objectText(grant.GetSubject())), s.out.paint(dim, "needs none")}
		if grant.GetBinding() != nil {
			row = []styled{row[0], plain(objectText(grant.GetBinding())), plain(ruleText(grant))}
		}
		rows = append(rows, row)
	}
	s.out.printf("%s\n", s.out.paint(bold, "These may "+operationText(r.GetOperation())+":"))
	s.out.table([]string{"SUBJECT", "BINDING", "ROLE"}, rows)
	if r.GetIncomplete() {
		s.out.printf("%s\n", s.out.paint(yellow, "There may be more: some roles or bindings could not be read."))
	}
}

func (s *session) printYesOrNo(yes bool) {
	if yes {
		s.out.printf("%s\n", s.out.paint(green, "yes"))
	} else {
		s.out.printf("%s\n", s.out.paint(red, "no"))
	}
}

type notedAnswer interface {
	answer
	GetNotes() []string
}

// printDoubts goes to standard error in every format.
func (s *session) printDoubts(a notedAnswer) {
	s.printReport(a.GetReport())
	for _, note := range a.GetNotes() {
		s.warn(note)
	}
}

// objectText writes Kind/namespace/name, or Kind/name.
func objectText(ref *berthv1.ObjectRef) string {
	if ref.GetNamespace() == "" {
		return ref.GetKind() + "/" + ref.GetName()
	}
	return ref.GetKind() + "/" + ref.GetNamespace() + "/" + ref.GetName()
}

func ruleText(grant *berthv1.AccessGrant) string {
	role, source := objectText(grant.GetRole()), objectText(grant.GetSource())
	if source == role {
		return fmt.Sprintf("%s (rules[%d])", role, grant.GetRule())
	}
	return fmt.Sprintf("%s (rules[%d] of %s)", role, grant.GetRule(), source)
}

func operationText(op *berthv1.AccessOperation) string {
	if op.GetUrl() != "" {
		return op.GetVerb() + " " + op.GetUrl()
	}
	text := op.GetVerb() + " " + op.GetResource()
	for _, part := range [...][2]string{{".", op.GetApiGroup()}, {"/", op.GetSubresource()}, {" named ", op.GetName()}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	if op.GetNamespace() == "" {
		return text + " across the cluster"
	}
	return text + " in " + op.GetNamespace()
}
