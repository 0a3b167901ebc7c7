package server

import (
	"errors"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/mirror"
)

// input reads the manifests of one request, and keeps its report. Every error
// that it returns is the caller's.
type input struct {
	report  manifest.Report
	mirror  *mirror.State         // as it was when the view was taken; nil if there is none
	replica *berthv1.ReplicaState // likewise
	stop    func() error          // the call's context's Err
}

func sourceOf(m *berthv1.Manifest) (manifest.Source, error) {
	source := manifest.Source{Name: m.GetName(), Namespace: m.GetNamespace()}
	switch content := m.GetContent().(type) {
	case *berthv1.Manifest_Text:
		source.Data = []byte(content.Text)
	case *berthv1.Manifest_File:
		source.Data = content.File
	case *berthv1.Manifest_Protobuf:
		kind, err := manifest.ParseKind(content.Protobuf.GetKind())
		if err != nil {
			return source, invalid(err)
		}
		source.Protobuf, source.Data = kind, content.Protobuf.GetData()
	default:
		return source, invalid(errors.New("a manifest needs one of text, file and protobuf"))
	}
	return source, nil
}

func readSchedulers(m *berthv1.Manifest) (*engine.Schedulers, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	schedulers, err := engine.ReadSchedulerConfig(source)
	if err != nil {
		return nil, invalid(err)
	}
	return schedulers, nil
}

// read applies one of the engine's readers to a manifest.
func read[T any](in *input, m *berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) ([]T, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	source.Stop = in.stop
	values, err := reader(source, &in.report)
	if err != nil {
		return nil, invalid(err)
	}
	return values, nil
}

// readAll applies one of the engine's readers to several manifests.
func readAll[T any](in *input, manifests []*berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) (all []T, err error) {
	for _, m := range manifests {
		values, err := read(in, m, reader)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

func keyOf(ref *berthv1.ObjectRef) (manifest.Key, error) {
	key, err := manifest.NewKey(ref.GetKind(), ref.GetNamespace(), ref.GetName())
	if err != nil {
		return key, invalid(err)
	}
	return key, nil
}

func (in *input) warn(warnings []error) {
	for _, warning := range warnings {
		in.report.Warn("%v", warning)
	}
}

func (in *input) reportMessage() *berthv1.ReadReport {
	return &berthv1.ReadReport{Warnings: in.report.Warnings(), Skipped: in.report.Skipped, Mirror: mirrorMessage(in.mirror), Replica: in.replica}
}
