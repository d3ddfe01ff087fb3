// Package api has the shop's HTTP routes and middleware.
package api

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"accuracy.example/shop/internal/partner"
	"accuracy.example/shop/internal/repository"
	"accuracy.example/shop/internal/service"
)

// Server holds what the handlers need.
type Server struct {
	Auth     *service.Auth
	Catalog  *service.Catalog
	Search   *service.Search
	Images   *service.Images
	Carts    *service.Carts
	Checkout *service.Checkout
	Products repository.Catalog
	Orders   repository.Orders
	Partner  *partner.Client
}

// Handler returns the router.
func (s *Server) Handler() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery(), logFailures, measure, parseID)
	router.GET("/metrics", gin.WrapH(promhttp.Handler()))
	router.POST("/login", s.login)
	router.GET("/", s.home)
	router.GET("/search", s.search)
	router.GET("/search/:cursor/:id", s.searchPage)
	router.GET("/categories/:id", s.category)
	router.GET("/products/:id", s.product)
	router.GET("/products/:id/reviews", s.reviews)
	router.GET("/products/:id/thumbnail", s.thumbnail)
	router.GET("/coupons/:code", s.coupon)
	router.GET("/parcels/:code", s.parcel)
	router.GET("/resellers/:name/stock/:id", s.requireReseller, s.stock)

	account := router.Group("/", s.requireCustomer)
	account.GET("/wishlist", s.wishlist)
	account.GET("/cart", s.cart)
	account.PUT("/cart/slots/:id", s.putInCart)
	account.GET("/orders", s.orderHistory)
	account.GET("/orders/:id", s.order)
	account.POST("/orders", s.placeOrder)
	return router
}

func (s *Server) login(c *gin.Context) {
	var form struct {
		Email  string `json:"email" binding:"required"`
		Secret string `json:"secret" binding:"required"`
	}
	if c.ShouldBindJSON(&form) != nil {
		fail(c, errBadRequest)
		return
	}
	session, err := s.Auth.Login(c.Request.Context(), form.Email, form.Secret)
	respond(c, session, err)
}

func (s *Server) home(c *gin.Context) {
	offers, err := s.Catalog.Home(c.Request.Context())
	respond(c, offers, err)
}

func (s *Server) search(c *gin.Context) {
	respond(c, s.Search.Find(c.Query("q")), nil)
}

func (s *Server) searchPage(c *gin.Context) {
	results, err := s.Search.Page(c.Param("cursor"), c.GetInt64("id"))
	respond(c, results, err)
}

func (s *Server) category(c *gin.Context) {
	offers, err := s.Catalog.Category(c.Request.Context(), c.GetInt64("id"))
	respond(c, offers, err)
}

func (s *Server) product(c *gin.Context) {
	offers, err := s.Catalog.Product(c.Request.Context(), c.GetInt64("id"))
	respond(c, offers, err)
}

func (s *Server) reviews(c *gin.Context) {
	reviews, err := s.Products.Reviews(c.Request.Context(), c.GetInt64("id")) // want review-index
	respond(c, reviews, err)
}

func (s *Server) thumbnail(c *gin.Context) {
	c.Data(http.StatusOK, "application/octet-stream", s.Images.Thumbnail(c.GetInt64("id")))
}

func (s *Server) coupon(c *gin.Context) {
	percent, err := s.Products.Discount(c.Request.Context(), c.Param("code"))
	respond(c, gin.H{"percent": percent}, err)
}

func (s *Server) parcel(c *gin.Context) {
	parcel, err := s.Partner.Track(c.Request.Context(), c.Param("code"))
	respond(c, parcel, err)
}

func (s *Server) stock(c *gin.Context) {
	product, err := s.Products.Product(c.Request.Context(), c.GetInt64("id"))
	respond(c, gin.H{"product": product.ID, "stock": product.Stock}, err)
}

func (s *Server) wishlist(c *gin.Context) {
	offers, err := s.Catalog.Wishlist(c.Request.Context(), c.GetInt64("customer"))
	respond(c, offers, err)
}

func (s *Server) cart(c *gin.Context) {
	cart, err := s.Carts.Get(c.Request.Context(), c.GetInt64("customer"))
	respond(c, cart, err)
}

func (s *Server) putInCart(c *gin.Context) {
	var line repository.Line
	if c.ShouldBindJSON(&line) != nil {
		fail(c, errBadRequest)
		return
	}
	cart, err := s.Carts.Put(c.Request.Context(), c.GetInt64("customer"), c.GetInt64("id"), line)
	respond(c, cart, err)
}

func (s *Server) orderHistory(c *gin.Context) {
	orders, err := s.Orders.Recent(c.Request.Context(), c.GetInt64("customer"))
	respond(c, orders, err)
}

func (s *Server) order(c *gin.Context) {
	order, err := s.Orders.Get(c.Request.Context(), c.GetInt64("customer"), c.GetInt64("id"))
	respond(c, order, err)
}

func (s *Server) placeOrder(c *gin.Context) {
	var form struct {
		Lines []repository.Line `json:"lines" binding:"min=1,max=50,dive"`
	}
	if c.ShouldBindJSON(&form) != nil {
		fail(c, errBadRequest)
		return
	}
	order, err := s.Checkout.Place(c.Request.Context(), c.GetInt64("customer"), form.Lines)
	respond(c, order, err)
}
