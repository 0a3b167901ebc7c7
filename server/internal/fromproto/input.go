// Package fromproto turns the parts of requests into what the engine takes. Every
// error that it returns is the caller's.
package fromproto

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/traffic"
)

// Input reads the manifests of one request, and keeps its report.
type Input struct {
	Report manifest.Report
	// Saw, if not nil, is told of each manifest that has been read.
	Saw func(manifest.Source)
	ctx context.Context
	// stores says that objects are encoded as they are read, and not kept decoded.
	stores bool
}

// NewInput returns a question's input, which charges its call for what it reads, and yields
// its turn between any two documents.
func NewInput(ctx context.Context) Input { return Input{ctx: ctx} }

// NewWriteInput returns the input of a write.
func NewWriteInput(ctx context.Context) Input { return Input{ctx: ctx, stores: true} }

// documentBytes is what each object takes on its way into a snapshot, beyond its text.
const documentBytes = 3 << 10

const yamlGrowth = 15

// chargeStored is for some more bytes of a text, of which the request has been charged for two copies.
func (in *Input) chargeStored(more, size int) error {
	const largeDocument = 8 << 20
	return cmp.Or(traffic.Charge(in.ctx, more), traffic.Need(in.ctx, yamlGrowth*min(size, largeDocument)))
}

// charge goes by the text, before it is decoded.
func (in *Input) charge(source manifest.Source) error {
	const valueBytes, mostValues = 400, 250_000
	size := len(source.Data)
	switch {
	case !traffic.Budgeted(in.ctx):
		return nil
	case in.stores:
		return in.chargeStored(size, size)
	case source.Protobuf != "":
		return traffic.Charge(in.ctx, 2*size+valueBytes*min(size/2, mostValues))
	}
	values := bytes.Count(source.Data, []byte("{")) + bytes.Count(source.Data, []byte("- "))
	return cmp.Or(traffic.Charge(in.ctx, 2*size+valueBytes*values), traffic.Need(in.ctx, yamlGrowth*size))
}

// Warn adds to the report.
func (in *Input) Warn(warnings []error) {
	for _, warning := range warnings {
		in.Report.Warn("%v", warning)
	}
}

// Read applies one of the engine's readers to a manifest.
func Read[T any](in *Input, m *berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) ([]T, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	return readSource(in, source, reader)
}

// ReadStream is Read for a manifest whose file goes on in rest.
func ReadStream[T any](in *Input, m *berthv1.Manifest, rest io.Reader, reader func(manifest.Source, *manifest.Report) ([]T, error)) ([]T, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	source.Rest = &chargedReader{in: in, from: rest}
	return readSource(in, source, reader)
}

// chargedReader charges for a stream as charge would for all of it at once.
type chargedReader struct {
	in   *Input
	from io.Reader
	size int
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.size += n
	return n, cmp.Or(r.in.chargeStored(n, r.size), err)
}

func readSource[T any](in *Input, source manifest.Source, reader func(manifest.Source, *manifest.Report) ([]T, error)) ([]T, error) {
	if err := in.charge(source); err != nil {
		return nil, err
	}
	source.Stop = func() error { return cmp.Or(traffic.Charge(in.ctx, documentBytes), traffic.Yield(in.ctx)) }
	values, err := reader(source, &in.Report)
	if err != nil {
		return nil, failure.Invalid(err)
	}
	if in.Saw != nil {
		in.Saw(source)
	}
	return values, nil
}

// ReadAll applies one of the engine's readers to several manifests.
func ReadAll[T any](in *Input, manifests []*berthv1.Manifest, reader func(manifest.Source, *manifest.Report) ([]T, error)) (all []T, err error) {
	for _, m := range manifests {
		values, err := Read(in, m, reader)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// ReadSchedulers is Schedulers, for a call to pay for.
func (in *Input) ReadSchedulers(m *berthv1.Manifest) (*engine.Schedulers, error) {
	source, err := sourceOf(m)
	if err := cmp.Or(err, in.charge(source)); err != nil {
		return nil, err
	}
	return Schedulers(m)
}

// Schedulers reads a KubeSchedulerConfiguration.
func Schedulers(m *berthv1.Manifest) (*engine.Schedulers, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	schedulers, err := engine.ReadSchedulerConfig(source)
	if err != nil {
		return nil, failure.Invalid(err)
	}
	return schedulers, nil
}

// ReadCatalog is Catalog, for a call to pay for.
func (in *Input) ReadCatalog(m *berthv1.Manifest) (*engine.Catalog, error) {
	source, err := sourceOf(m)
	if err := cmp.Or(err, in.charge(source)); err != nil {
		return nil, err
	}
	return Catalog(m)
}

// Catalog reads instance types and their prices.
func Catalog(m *berthv1.Manifest) (*engine.Catalog, error) {
	source, err := sourceOf(m)
	if err != nil {
		return nil, err
	}
	catalog, err := engine.ReadCatalog(source)
	if err != nil {
		return nil, failure.Invalid(err)
	}
	return catalog, nil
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
			return source, failure.Invalid(err)
		}
		source.Protobuf, source.Data = kind, content.Protobuf.GetData()
	default:
		return source, failure.Invalid(errors.New("a manifest needs one of text, file and protobuf"))
	}
	return source, nil
}
