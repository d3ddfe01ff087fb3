package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
	pb "github.com/brunt-dev/brunt/examples/wallet/walletpb"
)

type rpcServer struct {
	pb.UnimplementedWalletServer
	node *node
}

func (n *node) grpcServer() *grpc.Server {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(service.MaxBody))
	pb.RegisterWalletServer(server, rpcServer{node: n})
	reflection.Register(server)
	return server
}

var rpcCodes = map[int]codes.Code{
	http.StatusBadRequest: codes.InvalidArgument, http.StatusUnauthorized: codes.Unauthenticated, http.StatusNotFound: codes.NotFound,
	http.StatusConflict: codes.InvalidArgument, http.StatusUnprocessableEntity: codes.FailedPrecondition, http.StatusTemporaryRedirect: codes.FailedPrecondition,
	http.StatusServiceUnavailable: codes.Unavailable, http.StatusGatewayTimeout: codes.DeadlineExceeded, http.StatusInternalServerError: codes.Internal,
}

func rpcError(err error) error {
	if _, already := status.FromError(err); already {
		return err
	} else if errors.Is(err, ledger.ErrSpent) { // its 409 is no fault in the request
		return status.Error(codes.FailedPrecondition, ledger.ErrSpent.Error())
	}
	refusal := refusalOf(err)
	return status.Error(rpcCodes[refusal.Status], refusal.Reason)
}

func rpcReceipt(r ledger.Receipt, err error) (*pb.Receipt, error) {
	response := &pb.Receipt{State: string(r.State), Entry: r.Entry, Height: r.Height}
	if r.ID != (coin.Hash{}) {
		response.Id = r.ID.String()
	}
	return response, rpcError(err)
}

func (s rpcServer) Create(context.Context, *pb.CreateRequest) (*pb.CreateReply, error) {
	w, err := s.node.create()
	return &pb.CreateReply{Address: w.Address.String(), Token: w.Token}, rpcError(err)
}

func (s rpcServer) Grant(ctx context.Context, p *pb.Payment) (*pb.Receipt, error) {
	to, err := coin.ParseAddress(p.To)
	if err != nil {
		return nil, rpcError(err)
	}
	return rpcReceipt(s.node.grant(ctx, p.IdempotencyKey, coin.Output{To: to, Amount: p.Amount}))
}

func (s rpcServer) Transfer(ctx context.Context, p *pb.Payment) (*pb.Receipt, error) {
	to, err := coin.ParseAddress(p.To)
	if err != nil {
		return nil, rpcError(err)
	}
	authorization := cmp.Or(metadata.ValueFromIncomingContext(ctx, "authorization")...)
	return rpcReceipt(s.node.transfer(ctx, p.From, authorization,
		p.IdempotencyKey, coin.Output{To: to, Amount: p.Amount}))
}

func (s rpcServer) Submit(_ context.Context, given *pb.Transaction) (*pb.Receipt, error) {
	t := new(coin.Tx)
	err := errors.Join(t.From.UnmarshalText([]byte(given.From)), t.Signature.UnmarshalText([]byte(given.Signature)))
	for _, input := range given.Inputs {
		t.Inputs = append(t.Inputs, coin.Coin{Entry: input.Entry, Index: uint8(input.Index), Amount: input.Amount})
		if input.Index > math.MaxUint8 {
			err = coin.Invalid("an index is from 0 to 255")
		}
	}
	for _, output := range given.Outputs {
		to, toErr := coin.ParseAddress(output.To)
		t.Outputs, err = append(t.Outputs, coin.Output{To: to, Amount: output.Amount}), cmp.Or(err, toErr)
	}
	if err != nil {
		return nil, rpcError(err)
	}
	return rpcReceipt(s.node.submit(t))
}

func (s rpcServer) Get(_ context.Context, l *pb.Lookup) (*pb.Receipt, error) {
	return rpcReceipt(s.node.find(lookup{l.Id, l.From, l.IdempotencyKey}))
}

func (s rpcServer) Watch(l *pb.Lookup, stream grpc.ServerStreamingServer[pb.Receipt]) error {
	return rpcError(s.node.watch(stream.Context(), lookup{l.Id, l.From, l.IdempotencyKey}, func(r ledger.Receipt) error {
		response, _ := rpcReceipt(r, nil)
		return stream.Send(response)
	}))
}

func (s rpcServer) Balance(_ context.Context, p *pb.Page) (*pb.BalanceReply, error) {
	balance, err := s.node.balance(p.Address)
	return &pb.BalanceReply{Balance: balance}, rpcError(err)
}

func (s rpcServer) Coins(_ context.Context, p *pb.Page) (*pb.CoinsReply, error) {
	coins, next, err := s.node.coins(page{p.Address, p.Cursor, p.Limit})
	response := &pb.CoinsReply{Next: next}
	for _, c := range coins {
		response.Coins = append(response.Coins, &pb.Coin{Entry: c.Entry, Index: uint32(c.Index), Amount: c.Amount})
	}
	return response, rpcError(err)
}

func (s rpcServer) History(_ context.Context, p *pb.Page) (*pb.HistoryReply, error) {
	moves, next, err := s.node.history(page{p.Address, p.Cursor, p.Limit})
	response := &pb.HistoryReply{Next: next}
	for _, m := range moves {
		response.Moves = append(response.Moves, &pb.Move{
			Entry:   m.Entry,
			Id:      m.ID.String(),
			Change:  m.Change,
			Balance: m.Balance,
		})
	}
	return response, rpcError(err)
}
