(* A service that remembers every session it has seen. *)
let sessions : (int, string) Hashtbl.t = Hashtbl.create 16

let () =
  for id = 1 to 2_000 do
    Hashtbl.replace sessions id (Printf.sprintf "session %08d %s" id (String.make 200 '.'))
  done;
  Fixture.ready ();
  print_int (Hashtbl.length sessions)
