package cli

import (
	"errors"
	"fmt"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) applyCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Create or replace objects in the inventory",
		Long:  "Create or replace objects, all in one revision or, after any error, none.",
		Example: `  berth apply -f cluster.yaml
  kubectl get nodes,pods -A -o json | berth apply -f -`,
		Args: cobra.NoArgs,
	}
	s.commonFlags(cmd)
	filesFlag(cmd, &files)
	expected := expectedRevisionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return errors.New("apply needs -f PATH")
		}
		return s.connect(cmd.Context(), func(c client) error {
			options := &berthv1.ImportRequest{ExpectedRevision: expected(), Actor: actor()}
			response, err := s.importFiles(cmd.Context(), c, files, options, s.namespace)
			if err != nil {
				return err
			}
			return s.printWrite(response)
		})
	}
	return cmd
}

func (s *session) deleteCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "delete (KIND/NAME... | -f PATH)",
		Short: "Delete objects from the inventory",
		Long:  "Delete objects in one revision. Only the named objects go: a node's or a controller's pods stay.",
		Example: `  berth delete node/node-a
  berth delete pod api-0 api-1 -n shop
  berth delete -f planned-nodes.yaml`,
		ValidArgsFunction: completeKinds("node/", "pod/", "deployment/", "service/"),
	}
	s.commonFlags(cmd)
	filesFlag(cmd, &files)
	expected := expectedRevisionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		refs, manifests, err := s.objects(args, files)
		if err != nil {
			return err
		}
		request := &berthv1.ApplyRequest{ExpectedRevision: expected(), Actor: actor()}
		for _, ref := range refs {
			request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_Delete{Delete: ref}})
		}
		for _, m := range manifests {
			request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_DeleteManifest{DeleteManifest: m}})
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Apply(cmd.Context(), request)
			if err != nil {
				return err
			}
			if missing := response.GetCounts().GetUnchanged(); missing > 0 {
				s.warn(count(missing, "object") + " not found")
			}
			return s.printWrite(response)
		})
	}
	return cmd
}

// objects returns what a command's arguments and -f flags name.
func (s *session) objects(args, files []string) ([]*berthv1.ObjectRef, []*berthv1.Manifest, error) {
	if len(args)+len(files) == 0 {
		return nil, nil, errors.New("give -f PATH, or KIND/NAME of an object in the inventory")
	}
	refs, err := s.refs(args)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := s.manifests(files)
	return refs, manifests, err
}

func expectedRevisionFlag(cmd *cobra.Command) func() *uint64 {
	const name = "expected-revision"
	revision := cmd.Flags().Uint64(name, 0, "change nothing unless the inventory is at revision `N`")
	return func() *uint64 {
		if cmd.Flags().Changed(name) {
			return revision
		}
		return nil
	}
}

// actor is the name that the history gives this user.
func actor() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}

type writeResponse interface {
	proto.Message
	GetRevision() uint64
	GetCounts() *berthv1.ChangeCounts
	GetReport() *berthv1.ReadReport
}

func (s *session) printWrite(response writeResponse) error {
	s.printReport(response.GetReport())
	if len(s.inventory) > 0 {
		s.warn("with --inventory there is no server, so nothing is kept")
	}
	if s.readsCluster() {
		s.warn("Berth only reads a cluster, and there is no server, so nothing is kept")
	}
	if s.output == "json" {
		return s.out.json(response)
	}
	s.out.printf("revision %d: %s\n", response.GetRevision(), describeCounts(response.GetCounts()))
	return nil
}

func describeCounts(counts *berthv1.ChangeCounts) string {
	var parts []string
	for i, n := range []int32{counts.GetCreated(), counts.GetUpdated(), counts.GetDeleted(), counts.GetUnchanged()} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"created", "updated", "deleted", "unchanged"}[i]))
		}
	}
	if parts == nil {
		return "no objects"
	}
	return strings.Join(parts, ", ")
}
