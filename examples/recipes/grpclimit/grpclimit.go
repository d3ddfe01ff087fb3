// Package grpclimit is a recipe to copy: kit/limiter in a gRPC server.
package grpclimit

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brunt-dev/brunt/kit/limiter"
)

// Unary takes priorities by method, as "/shop.Orders/Get". A method that is not there is
// Normal. Streams are left alone, since how long one lasts says nothing of load.
func Unary(l *limiter.Limiter, priorities map[string]limiter.Priority) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		permit, err := l.AcquireClass(ctx, priorities[info.FullMethod], limiter.ClassOf("", info.FullMethod, ""))
		if errors.Is(err, limiter.ErrOverloaded) {
			return nil, status.Error(codes.Unavailable, err.Error())
		} else if err != nil {
			return nil, status.FromContextError(err).Err()
		}
		defer func() { permit.Done(ctx.Err()) }()
		return handler(ctx, request)
	}
}
