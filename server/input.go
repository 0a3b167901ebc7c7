package server

import (
	"errors"
	"fmt"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// input reads the manifests of one request, and keeps its report. Every error
// that it returns is the caller's.
type input struct{ report manifest.Report }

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
	values, err := reader(source, &in.report)
	if err != nil {
		return nil, invalid(err)
	}
	return values, nil
}

func readDeletions(source manifest.Source, report *manifest.Report) ([]manifest.Record, error) {
	return manifest.Read(source, report, func(object manifest.Object) (manifest.Record, error) {
		return manifest.Record{Key: manifest.KeyOf(object)}, nil
	})
}

func (in *input) changes(changes []*berthv1.Change) (all []manifest.Record, err error) {
	for i, change := range changes {
		var records []manifest.Record
		switch c := change.GetChange().(type) {
		case *berthv1.Change_Put:
			records, err = read(in, c.Put, engine.Read)
		case *berthv1.Change_DeleteManifest:
			records, err = read(in, c.DeleteManifest, readDeletions)
		case *berthv1.Change_Delete:
			records = make([]manifest.Record, 1)
			records[0].Key, err = keyOf(c.Delete)
		default:
			err = invalid(fmt.Errorf("change %d is empty", i+1))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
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
	return &berthv1.ReadReport{Warnings: in.report.Warnings(), Skipped: in.report.Skipped}
}
