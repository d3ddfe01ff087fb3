// Catalog is a Gin service on pgxpool.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/gin-gonic/gin"
	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	config.MaxConns = 3
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery())
	router.GET("/products/:id", func(c *gin.Context) {
		var name string
		row := pool.QueryRow(c.Request.Context(), "select 'product ' || $1::text from pg_sleep(0.005)", c.Param("id")) // want
		if err := row.Scan(&name); err != nil {
			c.AbortWithStatus(http.StatusInternalServerError)
			return
		}
		c.JSON(http.StatusOK, gin.H{"name": name})
	})
	log.Fatal(router.Run(os.Args[1]))
}
