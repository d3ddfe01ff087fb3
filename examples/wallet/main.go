// Wallet is a UTXO wallet and ledger, over HTTP and gRPC. It is a case study, and not for real funds. See README.md.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
	"github.com/brunt-dev/brunt/kit/governor"
)

const tuned = "--locks=sharded --commit=group --store=badger --encoding=append --pool --governor"

const synopsis = `wallet [FLAGS]   serves HTTP and gRPC; a case study, and not for real funds
wallet audit     checks that a stopped node's coins come to the supply
wallet ceiling   prints how many transfers a second signing and verifying alone would allow`

type config struct {
	listen, data, store string
	ledger              ledger.Options
	governor            bool
	sealEvery           time.Duration
	sealer              string // empty on the node that seals
	peers               []string
	secret              string
}

func main() { service.Main("wallet", run) }

func run(ctx context.Context, arguments []string) error {
	if len(arguments) == 1 && arguments[0] == "ceiling" {
		return printCeiling(ctx)
	} else if len(arguments) > 0 && arguments[0] == "audit" {
		return printAudit(arguments[1:])
	}
	c, err := readConfig(arguments)
	if err != nil {
		return err
	}
	if c.governor {
		defer governor.Start(governor.Options{}).Stop()
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	store, err := kv.Open(c.store, c.data)
	if err != nil {
		return err
	}
	n, err := openNode(c, store)
	if err != nil {
		return fmt.Errorf("%s: %w", c.data, err)
	}
	log.Printf("Wallet (%s in %s) is at http://%s", c.store, c.data, listener.Addr())
	return n.serve(ctx, listener)
}

func readConfig(arguments []string) (c config, err error) {
	var locks, commit, encoding string
	flags := service.NewFlags(synopsis)
	flags.Listen(&c.listen, "127.0.0.1:8080")
	flags.StringVar(&c.data, "data", usualData, "the `folder` of the ledger and the keys")
	flags.Choice(&locks, "locks", "one for all senders, or one for each of 4,096 shards", "one", "sharded")
	flags.Choice(&commit, "commit", "a write for each transaction, or for all that are ready", "each", "group")
	flags.Choice(&c.store, "store", "for a new folder, since an old one keeps its own", kv.Bolt, kv.Badger)
	flags.Choice(&encoding, "encoding", "of transactions", "reflect", "append")
	flags.BoolVar(&c.ledger.Pool, "pool", false, "reuse the journal's jobs and buffers")
	flags.BoolVar(&c.governor, "governor", false, "run kit/governor")
	flags.DurationVar(&c.sealEvery, "seal-every", 200*time.Millisecond,
		"how often a block is sealed, if there are transactions for it")
	flags.Func("sealer", "follow the node at this `URL`, and send writers there", func(text string) (err error) {
		c.sealer, err = parseOrigin(text)
		return err
	})
	flags.Func("peer", "the `URL` of a follower to gossip to; repeatable", func(text string) error {
		peer, err := parseOrigin(text)
		c.peers = append(c.peers, peer)
		return err
	})
	err = flags.ReadWithPreset(arguments, tuned)
	if err != nil {
		return c, err
	}
	c.ledger.Shards = map[string]int{"one": 1, "sharded": 4096}[locks]
	c.ledger.GroupCommit = commit == "group"
	c.ledger.Encoder = map[string]coin.Encoder{"reflect": coin.Reflect, "append": coin.Append}[encoding]
	if found := kv.EngineIn(c.data); found != "" && !flags.Given("store") {
		c.store = found
	}
	c.secret = strings.TrimSpace(os.Getenv("WALLET_SECRET"))
	if len(c.secret) < 16 && (c.sealer != "" || c.peers != nil) {
		return c, service.UsageError("nodes that gossip need the same WALLET_SECRET, of 16 random characters or more")
	} else if c.sealEvery < time.Millisecond {
		return c, service.UsageError("--seal-every is 1ms at least")
	}
	return c, nil
}

func parseOrigin(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" ||
		!strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		return "", service.UsageError("it is like http://127.0.0.1:8081")
	}
	return u.Scheme + "://" + u.Host, nil
}
