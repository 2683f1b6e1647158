(* Holds about the given number of objects in the standard library's containers, and waits. *)

type user = { id : int; name : string; score : float; tags : string list }

module Names = Map.Make (String)

let users : (int, user) Hashtbl.t = Hashtbl.create 16
let by_name = ref Names.empty
let callbacks = ref []

let () =
  for id = 1 to int_of_string Sys.argv.(1) / 10 do
    let name = "user" ^ string_of_int id in
    let user = { id; name; score = float id; tags = [ "new"; string_of_int id ] } in
    Hashtbl.add users id user;
    by_name := Names.add name user !by_name;
    callbacks := (fun () -> user.id + id) :: !callbacks
  done;
  print_endline "ready";
  ignore (input_line stdin)
