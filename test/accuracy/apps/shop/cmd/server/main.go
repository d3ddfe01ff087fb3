// Command server is an online shop with switchable performance faults.
//
// It reads ADDR, DATABASE_URL, REDIS_ADDR, UPSTREAM_URL, FAULTS and DB_POOL_SIZE from the environment. With -seed,
// it fills an empty database and exits.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"accuracy.example/shop/internal/api"
	"accuracy.example/shop/internal/cache"
	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/partner"
	"accuracy.example/shop/internal/repository"
	"accuracy.example/shop/internal/service"
)

const featuredCount = 60

func main() {
	seed := flag.Bool("seed", false, "create the schema and the sample data, and exit")
	flag.Parse()
	if err := run(context.Background(), *seed); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed bool) error {
	if err := faults.Load(os.Getenv("FAULTS")); err != nil {
		return err
	}
	poolSize, err := strconv.Atoi(cmp.Or(os.Getenv("DB_POOL_SIZE"), "10"))
	if err != nil {
		return fmt.Errorf("read DB_POOL_SIZE: %w", err)
	}
	db, err := database.Open(ctx, os.Getenv("DATABASE_URL"), poolSize)
	if err != nil {
		return err
	}
	defer db.Pool().Close()
	if seed {
		return db.Seed(ctx)
	}
	if err := db.Migrate(ctx); err != nil {
		return err
	}
	prometheus.MustRegister(collectors.NewDBStatsCollector(db.Pool(), "shop"))
	shop, err := assemble(ctx, db)
	if err != nil {
		return err
	}
	startJobs(ctx, shop)
	server := &http.Server{Addr: os.Getenv("ADDR"), Handler: shop.Handler(), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

func assemble(ctx context.Context, db *database.DB) (*api.Server, error) {
	products := repository.Catalog{DB: db}
	customers := repository.Customers{DB: db}
	orders := repository.Orders{DB: db}
	all, err := products.Everything(ctx)
	if err != nil {
		return nil, err
	}
	redis := cache.New(os.Getenv("REDIS_ADDR"))
	client := partner.New(os.Getenv("UPSTREAM_URL"))
	prices := service.NewPrices(client)
	return &api.Server{
		Auth: &service.Auth{Customers: customers, Cache: redis},
		Catalog: &service.Catalog{
			Products: products, Customers: customers, Cache: redis, Prices: prices,
			Related: service.NewRelated(all), Featured: all[:featuredCount],
		},
		Search:   service.NewSearch(all, prices),
		Images:   &service.Images{},
		Carts:    &service.Carts{DB: db, Customers: customers, Products: products, Cache: redis},
		Checkout: &service.Checkout{DB: db, Orders: orders, Partner: client},
		Products: products,
		Orders:   orders,
		Partner:  client,
	}, nil
}

func startJobs(ctx context.Context, shop *api.Server) {
	go service.Every(ctx, 5*time.Second, "rates", shop.Catalog.Prices.Refresh)
	go service.Every(ctx, 500*time.Millisecond, "related", shop.Catalog.Related.Update)
	if faults.On("stock-report") {
		go service.Every(ctx, time.Second, "stock", shop.Catalog.ReportStock)
	}
	if faults.On("image-preload") {
		shop.Images.Load(0)
	}
	if faults.On("image-warmup") {
		go shop.Images.Load(3 * time.Second)
	}
}
