package store

import (
	"context"
	"errors"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// login signs in to etcd when a request needs it. etcd's own client does so as it is made,
// and a replica could then not start while etcd is down.
type login struct {
	user, password string
	token          atomic.Pointer[string] // nil until there is one
}

func signingIn(user, password string) []grpc.DialOption {
	if user == "" {
		return nil
	}
	l := &login{user: user, password: password}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(l.unary), grpc.WithChainStreamInterceptor(l.stream)}
}

// unary asks again once if the token is refused, in which case etcd has done nothing.
func (l *login) unary(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if _, signing := request.(*etcdserverpb.AuthenticateRequest); signing {
		return invoke(ctx, method, request, response, conn, options...)
	}
	if l.token.Load() != nil {
		err := invoke(l.signed(ctx), method, request, response, conn, options...)
		if known := rpctypes.Error(err); !errors.Is(known, rpctypes.ErrInvalidAuthToken) && !errors.Is(known, rpctypes.ErrAuthOldRevision) && !errors.Is(known, rpctypes.ErrUserEmpty) {
			return err
		}
	}
	granted, err := etcdserverpb.NewAuthClient(conn).Authenticate(ctx, &etcdserverpb.AuthenticateRequest{Name: l.user, Password: l.password}, grpc.WaitForReady(true))
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(new(granted.GetToken()))
	return invoke(l.signed(ctx), method, request, response, conn, options...)
}

// stream takes the token that there is. A watch that is refused is made again.
func (l *login) stream(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return open(l.signed(ctx), kind, conn, method, options...)
}

func (l *login) signed(ctx context.Context) context.Context {
	if token := l.token.Load(); token != nil && *token != "" {
		return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, *token)
	}
	return ctx
}
