// Storefront prices a product from the catalogue that a shop has published.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"
)

type Product struct {
	SKU    string            `json:"sku"`
	Cents  int               `json:"cents"`
	Sizes  []int             `json:"sizes"`
	Labels map[string]string `json:"labels"`
}

type Offer struct {
	Product Product `json:"product"`
	Total   int     `json:"total"`
}

// Store keeps values of one type under a key prefix.
type Store[T any] struct {
	rdb    *redis.Client
	prefix string
}

func (s Store[T]) Put(ctx context.Context, key string, v T) error {
	raw, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.rdb.Set(ctx, s.prefix+key, raw, 0).Err()
}

func (s Store[T]) Get(ctx context.Context, key string) (T, error) {
	var v T
	raw, err := s.rdb.Get(ctx, s.prefix+key).Bytes()
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(raw, &v) // want
	return v, err
}

func offer(shops Store[[]Product]) gin.HandlerFunc {
	return func(c *gin.Context) {
		qty, err := strconv.Atoi(c.DefaultQuery("qty", "1"))
		if err != nil || qty < 1 {
			c.String(http.StatusBadRequest, "bad quantity")
			return
		}
		products, err := shops.Get(c.Request.Context(), c.Param("shop"))
		if err != nil && !errors.Is(err, redis.Nil) {
			c.String(http.StatusBadGateway, "catalogue unavailable")
			return
		}
		sku := c.Param("sku")
		i := slices.IndexFunc(products, func(p Product) bool { return p.SKU == sku })
		if i < 0 {
			c.Status(http.StatusNotFound)
			return
		}
		c.JSON(http.StatusOK, Offer{Product: products[i], Total: qty * products[i].Cents})
	}
}

func main() {
	rdb := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), PoolSize: 128})
	shops := Store[[]Product]{rdb: rdb, prefix: "storefront:"}
	products := make([]Product, 300)
	for i := range products {
		products[i] = Product{
			SKU:    fmt.Sprintf("SKU-%04d", i),
			Cents:  499 + 25*i,
			Sizes:  []int{36, 38, 40, 42, 44},
			Labels: map[string]string{"en": "Plain cotton shirt", "fr": "Chemise unie en coton"},
		}
	}
	if err := shops.Put(context.Background(), "main", products); err != nil {
		log.Fatal(err)
	}

	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.Use(gin.Recovery())
	r.GET("/shops/:shop/products/:sku", offer(shops))
	log.Fatal(r.Run(os.Args[1]))
}
