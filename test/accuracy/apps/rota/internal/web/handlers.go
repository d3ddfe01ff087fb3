package web

import (
	"net/http"

	"example.com/rota/internal/model"
)

func (a *API) login(r *http.Request) (any, error) {
	var form struct {
		Email string `json:"email"`
	}
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	token, err := a.People.Login(r.Context(), form.Email)
	return map[string]string{"token": token}, err
}

func (a *API) notices(r *http.Request) (any, error) {
	return a.Schedule.Notices(r.Context())
}

func (a *API) audit(r *http.Request) (any, error) {
	return a.Pay.Audit(r.Context())
}

func (a *API) punch(r *http.Request) (any, error) {
	var form struct {
		Kind string `json:"kind"`
	}
	if err := decode(r, &form); err != nil {
		return nil, err
	}
	receipt, err := a.Pay.Punch(r.Context(), signedIn(r), form.Kind)
	return map[string]int64{"receipt": receipt}, err
}

func (a *API) requestLeave(r *http.Request) (any, error) {
	var leave model.Leave
	if err := decode(r, &leave); err != nil {
		return nil, err
	}
	leave.StaffID = signedIn(r)
	return a.Absence.Request(r.Context(), leave)
}
