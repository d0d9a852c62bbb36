//! The error numbers of `socket_err.h`.

macro_rules! failures {
    ($($number:literal $($name:ident)?: $text:literal,)*) => {
        /// Why a socket efun did nothing.
        #[derive(Clone, Copy, Debug)]
        pub enum Failure {
            $($($name = $number,)?)*
        }

        pub fn describe(number: i64) -> &'static str {
            match number {
                $($number => $text,)*
                _ => "socket_error: invalid error number",
            }
        }
    };
}

// Mudlibs log and compare these texts, so they are FluffOS's. Those without a name never arise here.
failures! {
    -1 Socket: "Problem creating socket",
    -2: "Problem with setsockopt",
    -3: "Problem setting non-blocking mode",
    -4 NoSockets: "No more available efun sockets",
    -5 Range: "Descriptor out of range",
    -6 Closed: "Socket is closed",
    -7 Security: "Security violation attempted",
    -8 IsBound: "Socket is already bound",
    -9 AddressInUse: "Address already in use",
    -10 Bind: "Problem with bind",
    -11: "Problem with getsockname",
    -12 Mode: "Socket mode not supported",
    -13 NoAddress: "Socket not bound to an address",
    -14 IsConnected: "Socket is already connected",
    -15 Listen: "Problem with listen",
    -16 NotListening: "Socket not listening",
    -17 WouldBlock: "Operation would block",
    -18: "Interrupted system call",
    -19 Accept: "Problem with accept",
    -20 IsListening: "Socket is listening",
    -21 BadAddress: "Problem with address format",
    -22 Already: "Operation already in progress",
    -23 Refused: "Connection refused",
    -24 Connect: "Problem with connect",
    -25 NotConnected: "Socket not connected",
    -26 Type: "Object type not supported",
    -27 SendTo: "Problem with sendto",
    -28 Send: "Problem with send",
    -29 Callback: "Wait for callback",
    -30 Released: "Socket already released",
    -31 NotReleased: "Socket not released",
    -32 BadData: "Data nested too deeply",
}
