package flags

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/host"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Input reads the objects that a command line names, in files or as KIND/NAME.
type Input struct {
	Host *host.Host
	// Namespace is that of objects that name none.
	Namespace string
}

// Files adds -f.
func Files(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVarP(paths, "filename", "f", nil, "read manifests from `PATH`: a file, a folder or -; can repeat")
	Must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// Objects returns what a command's arguments and -f flags name.
func (in Input) Objects(args, files []string) ([]*berthv1.ObjectRef, []*berthv1.Manifest, error) {
	if len(args)+len(files) == 0 {
		return nil, nil, errors.New("give -f PATH, or KIND/NAME of an object in the inventory")
	}
	refs, err := in.Refs(args)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := in.Manifests(files)
	return refs, manifests, err
}

// Refs parses arguments as kubectl does: KIND/NAME..., or KIND NAME....
func (in Input) Refs(args []string) (refs []*berthv1.ObjectRef, err error) {
	kind := ""
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		kind, args = args[0]+"/", args[1:]
	}
	for _, arg := range args {
		parts := strings.Split(kind+arg, "/")
		switch len(parts) {
		case 2:
			refs = append(refs, &berthv1.ObjectRef{Kind: parts[0], Namespace: in.Namespace, Name: parts[1]})
		case 3: // as Berth prints them
			refs = append(refs, &berthv1.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2]})
		default:
			return nil, fmt.Errorf("%q is not KIND/NAME, such as deployment/api; a file is given with -f", arg)
		}
	}
	return refs, nil
}

// Filter reads KIND, KIND/NAME, KIND NAME or KIND/NAMESPACE/NAME.
func (in Input) Filter(args []string) *berthv1.ObjectFilter {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return &berthv1.ObjectFilter{Kind: kind, Namespace: namespace, Name: name}
	}
	return &berthv1.ObjectFilter{Kind: kind, Namespace: in.Namespace, Name: name}
}

// Manifests reads files whole.
func (in Input) Manifests(paths []string) (manifests []*berthv1.Manifest, err error) {
	err = in.Host.EachFile(paths, func(name string, content io.Reader) error {
		data, err := io.ReadAll(content)
		manifests = append(manifests, &berthv1.Manifest{Name: name, Namespace: in.Namespace, Content: &berthv1.Manifest_File{File: data}})
		return err
	})
	return manifests, err
}

// OneManifest reads the file that a flag names, or returns nil if it names none.
func (in Input) OneManifest(flag, path string) (*berthv1.Manifest, error) {
	if path == "" {
		return nil, nil
	}
	manifests, err := in.Manifests([]string{path})
	if err != nil || len(manifests) > 1 {
		return nil, cmp.Or(err, errors.New(flag+" takes one file"))
	}
	return manifests[0], nil
}

// CompleteKinds offers the beginnings of KIND/NAME.
func CompleteKinds(kinds ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)
}
