(* Values of many kinds, in both generations, for the tests to damage. *)
module Names = Map.Make (String)

module Memo = Ephemeron.K1.Make (struct
  type t = string

  let equal = String.equal
  let hash = Hashtbl.hash
end)

type order = { id : int; buyer : string; price : float; mutable parts : order list }

let order id = { id; buyer = "buyer " ^ string_of_int id; price = float id; parts = [] }
let orders = Array.init 200 order
let by_id = Hashtbl.create 16
let by_buyer = ref Names.empty
let memo = Memo.create 16
let callbacks = ref []
let large = Array.init 1000 (fun i -> Some i)

let () =
  Array.iter
    (fun order ->
      Hashtbl.replace by_id order.id order;
      Memo.replace memo order.buyer (ref order.id);
      by_buyer := Names.add order.buyer order !by_buyer;
      callbacks := (fun () -> order.price) :: !callbacks)
    orders;
  Fixture.settle ();
  for i = 0 to 99 do
    orders.(i).parts <- [ order (1000 + i) ]
  done;
  Fixture.ready ();
  ignore (Sys.opaque_identity (orders, by_id, by_buyer, memo, callbacks, large))
